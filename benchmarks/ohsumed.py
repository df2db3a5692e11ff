"""MI-SVM on passages against a linear SVM on whole documents.

    python benchmarks/ohsumed.py ABSTRACTS

ABSTRACTS has a folder of text files for each class. Both models have C = 1 and TF-IDF weights
without English stop words, fitted on the training folds.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from bagwise import BagMISVM, read
from bagwise.text import PassageVectorizer

MODELS = {
    "whole documents": make_pipeline(TfidfVectorizer(stop_words="english"), LinearSVC(C=1)),
    "passages": make_pipeline(PassageVectorizer(), BagMISVM(C=1, kernel="linear")),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("abstracts", type=Path)
    parser.add_argument("--folds", type=int, default=5)
    options = parser.parse_args()
    data = read(options.abstracts)
    folds = StratifiedKFold(options.folds, shuffle=True, random_state=0)
    for name, model in MODELS.items():
        correct, seconds = np.zeros(len(data.bags), bool), []
        for train, test in folds.split(data.bags, data.labels):
            started = time.process_time()
            model.fit(data.bags[train], data.labels[train])
            seconds.append(time.process_time() - started)
            correct[test] = model.predict(data.bags[test]) == data.labels[test]
            print(f"  {correct[test].mean():.1%} in {seconds[-1]:.1f} s", file=sys.stderr)
        print(f"{name}: {correct.mean():.1%}; the slowest fit took {max(seconds):.1f} CPU s")
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.2f} GB")


if __name__ == "__main__":
    main()

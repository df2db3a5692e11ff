import numpy as np
import pytest

from bagwise.image import Images, RegionFeatures
from bagwise.image.outline import outlined

pytest.importorskip("skimage")


@pytest.mark.parametrize(("region", "is_background"), [(0, True), (1, False)])
def test_the_outline_follows_the_pictures_edge_only_where_the_region_does(region, is_background):
    picture = np.full((48, 64, 3), 105, dtype=np.uint8)
    picture[12:36, 8:40] = (20, 20, 220)
    step = RegionFeatures(max_regions=2, cache=False)
    is_ink = (np.asarray(outlined(step, Images([picture]), region, 64)) == (255, 110, 0)).all(2)
    assert is_ink.any()
    assert set(np.r_[is_ink[0], is_ink[-1], is_ink[:, 0], is_ink[:, -1]]) == {is_background}

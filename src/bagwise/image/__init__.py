"""From pictures to bags of regions. The extras are imported only when a picture is processed."""

from bagwise.image.balance import BalancedScaler
from bagwise.image.deep import DeepRegionFeatures
from bagwise.image.regions import RegionFeatures
from bagwise.raw import Images

__all__ = ["BalancedScaler", "DeepRegionFeatures", "Images", "RegionFeatures"]

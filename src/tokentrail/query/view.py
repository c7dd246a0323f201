from tokentrail.index.as_of import AsOf as View
from tokentrail.index.as_of import Basis

__all__ = ["Basis", "View"]

from .api import bench as bench
from .api import gelp as gelp
from .api import gelp_grid as gelp_grid
from .api import rsa as rsa
from .api import sparsity as sparsity

from .catalogue import bench as bench
from .catalogue import sparsity as sparsity
from .lesions.settings import SparsitySettings as SparsitySettings
from .settings import BenchSettings as BenchSettings

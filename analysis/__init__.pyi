from .catalogue import bench as bench
from .settings import BenchSettings as BenchSettings

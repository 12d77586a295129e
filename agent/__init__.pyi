from .asking import ask as ask
from .settings import Settings as Settings

from .api import ask as ask
from .generators.protocol import Generator as Generator
from .generators.protocol import Proposer as Proposer
from .generators.protocol import Sampling as Sampling

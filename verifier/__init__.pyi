from .exact import ExactVerifier as ExactVerifier
from .protocol import Scorer as Scorer
from .protocol import Verdict as Verdict
from .protocol import Verifier as Verifier
from .settings import TrainSettings as TrainSettings

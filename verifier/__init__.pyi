from .protocol import Scorer as Scorer
from .protocol import Verdict as Verdict
from .protocol import Verifier as Verifier

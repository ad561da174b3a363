from .doubles import fails as fails
from .doubles import replacements as replacements
from .doubles import returns as returns
from .examples import check_example as check_example
from .trial import Trial as Trial
from .trial import run_block as run_block
from .trial import run_graph as run_graph

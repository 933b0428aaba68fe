from .formats.reading import read as read
from .graphs.counting import count as count
from .model.network import Network as Network
from .model.networks import Networks as Networks
from .model.origins import Brought as Brought
from .model.origins import Drawn as Drawn
from .model.origins import Redrawn as Redrawn
from .model.user_graphs import from_adjacency as from_adjacency
from .pictures.showing import show as show
from .runs.chains import Chains as Chains
from .runs.options import BiasWarning as BiasWarning
from .runs.sampling import sample as sample
from .runs.sampling import stream as stream
from .store.describing import info as info
from .store.exporting import export as export
from .store.reading import Store as Store
from .store.reading import load as load
from .store.sampling import sample_to as sample_to
from .store.simulating import simulate_to as simulate_to
from .studies.describing import Statistics as Statistics
from .studies.describing import stats as stats
from .studies.uniformity import Uniformity as Uniformity
from .studies.uniformity import uniformity as uniformity
from .support.reports import Report as Report

__version__: str

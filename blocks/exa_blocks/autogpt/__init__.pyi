from .agent import Agent as Agent
from .exporting import export as export
from .installing import install as install
from .installing import uninstall as uninstall

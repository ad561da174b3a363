from .faults import Fault as Fault
from .page import Page as Page
from .server import Sandbox as Sandbox

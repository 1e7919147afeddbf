"""IR as text: parsing, printing and verification, with source locations and weights."""

from ..locations import KeepLocations as KeepLocations
from ..locations import caller_location as caller_location
from ..locations import error_at as error_at
from ..locations import inherit_location as inherit_location
from ..locations import locate_at_caller as locate_at_caller
from ..locations import located as located
from ..locations import location_of as location_of
from ..locations import remark_at as remark_at
from ..locations import set_location as set_location
from ..operands import parse_defined as parse_defined
from ..operands import parse_optional_defined as parse_optional_defined
from ..weights import TensorData as TensorData
from ..weights import tensor_array as tensor_array
from ..weights import tensor_attr as tensor_attr
from .context import make_context as make_context
from .parser import parse_module as parse_module
from .printer import print_module as print_module
from .printer import split_weights as split_weights
from .verifier import verify as verify

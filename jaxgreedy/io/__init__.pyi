from .columns import Columns as Columns
from .graphs import read_graphs as read_graphs
from .maps import read_map as read_map
from .maps import read_region as read_region
from .matrices import read_covariance as read_covariance
from .netcdf import read_field as read_field
from .output import write as write
from .stations import read_stations as read_stations

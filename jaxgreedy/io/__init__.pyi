from .fields.maps import read_map as read_map
from .fields.maps import read_region as read_region
from .fields.netcdf import read_field as read_field
from .graphs.reader import read_graphs as read_graphs
from .matrices import read_covariance as read_covariance
from .output import write as write
from .tables.columns import Columns as Columns
from .tables.stations import read_stations as read_stations

"""The type checker under which the placement kernels are imported, so that shapes are checked."""

from beartype import BeartypeConf, beartype

checked = beartype(conf=BeartypeConf(is_pep484_tower=True))

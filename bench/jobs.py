"""The jobs. Each runs its systems in turn, checks their answers and yields rows of the report."""

from bench import connector, life, loads, queries, reads
from bench.forms import forms
from bench.vortex_read import vortex
from bench.vortex_write import vortex_write

JOBS = {
    job.__name__: job
    for job in (
        *loads.JOBS,
        forms,
        *life.JOBS,
        *reads.JOBS,
        *queries.JOBS,
        *connector.JOBS,
        vortex,
        vortex_write,
    )
}

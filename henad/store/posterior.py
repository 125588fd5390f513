"""Why the posterior of a finished ABC search should not be trusted yet."""

from henad.plan.posterior import doubts_of
from henad.store.manifest import Manifest


def posterior_doubts(manifest: Manifest) -> list[str]:
    if not (manifest.search and (posterior := manifest.search.posterior) and (search := manifest.full_spec().search)):
        return []
    return doubts_of(posterior, search.tuning.tolerance)

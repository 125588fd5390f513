"""`[run] precision`: how many replicates each round goes up to."""

from collections.abc import Sequence

from henad.errors import HenadError, unknown
from henad.plan.spec import Spec

# With outbreaks in a tenth of the runs, this many hold one in 199 studies of 200.
FIRST_ROUND = 50


def check_precision(spec: Spec, outputs: Sequence[str]) -> None:
    """`spec` is canonical, so its `replicates` are those of the first round."""
    if (precision := spec.run.precision) is None:
        return
    if spec.search:
        raise HenadError("a search gives every candidate the same `replicates`, so it takes no `precision`")
    if spec.draws:
        raise HenadError("each draw is one replicate, so `count` under [draws] takes the place of `precision`")
    if design := next((block.design for block in spec.block if block.design in ("sobol", "morris")), None):
        raise HenadError(f"the design '{design}' needs the same replicates in every config, so it takes no `precision`")
    if precision.column not in outputs:
        raise HenadError(f"run.precision: {unknown('reducer column', precision.column, outputs)}")
    if precision.max_replicates < spec.run.replicates:
        raise HenadError(
            f"run.precision: max_replicates is {precision.max_replicates}, which is less than the"
            f" {spec.run.replicates} replicates of the first round"
        )


def round_ends(first: int, most: int) -> list[int]:
    """Each round adds a half. So a narrower interval or a higher cap goes through the same rounds, and then on."""
    ends = [first]
    while ends[-1] < most:
        ends.append(min(most, -(-3 * ends[-1] // 2)))
    return ends

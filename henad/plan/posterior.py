"""How far a search for a posterior got, and why that should not be trusted yet."""

from msgspec import Struct

from henad.text import number_text

_RAISE = "Raise max_evaluations; --reuse or the workflow keeps the runs so far."
_FEWEST_EFFECTIVE = 100


class PosteriorRecord(Struct):
    """The last finished generation of ABC.

    Attributes:
        tolerance: None until there is a generation past the prior.
        unsettled: The factors whose posterior still changed with the last long step of the tolerance.
        exact: Whether it is that of the fit's likelihood, which the tolerance does not widen. None without one.
    """

    generations: int = 0
    tolerance: float | None = None
    effective_size: int = 0
    unsettled: list[str] = []
    exact: bool | None = None


def doubts_of(posterior: PosteriorRecord, wanted: float | None) -> list[str]:
    """`wanted` is the tolerance that the spec asks for."""
    reached, doubts = posterior.tolerance, []
    if reached is None:
        return [
            "The budget was too small: no generation got past the prior, so there is no posterior. Check that runs "
            f"have a distance, and that it depends on the factors. {_RAISE}"
        ]
    if wanted is not None and reached > wanted and not posterior.exact:
        doubts.append(
            f"The budget was too small: the tolerance fell to {reached:.4g}, not to {number_text(wanted)}. {_RAISE}"
        )
    elif wanted is None and posterior.exact is False:
        doubts.append(
            "The budget was too small for the exact posterior of the likelihood, so this one is probably too wide. "
            f"{_RAISE} If few runs are accepted, the likelihood may allow too little noise for these data."
        )
    elif (
        wanted is None
        and posterior.exact is None
        and reached != 0
        and (posterior.unsettled or posterior.generations < 3)
    ):
        changing = f" of {', '.join(posterior.unsettled)}" if posterior.unsettled else ""
        doubts.append(
            f"The budget was too small: the posterior{changing} had not settled, so it is probably too wide. {_RAISE} "
            "If the model has no noise, it will only shrink to a point: give the fit a likelihood."
        )
    if posterior.effective_size < _FEWEST_EFFECTIVE:
        doubts.append(
            f"The posterior has an effective sample size of only {posterior.effective_size}, too few for its "
            "intervals. Raise search.abc.particles."
        )
    return doubts

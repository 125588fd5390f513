"""The models that a command offers."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from henad.errors import HenadError, ModelError, unknown
from henad.loading.identity import model_digest
from henad.model.base import Model, schema_of


class ModelSet(Mapping[str, type[Model]]):
    """Model classes by id, in order. Join two sets with `|`."""

    def __init__(self, models: Iterable[type[Model]] = ()) -> None:
        self._loaders: dict[str, Callable[[], type[Model]]] = {}
        for model in models:
            self.add(schema_of(model).id, lambda model=model: model)  # type: ignore[misc]

    def add(self, id: str, load: Callable[[], type[Model]]) -> None:
        """Add a model that is imported only when it is asked for."""
        if id in self._loaders:
            held, other = self[id], load()
            # One file may be loaded twice, from a spec and from a flag.
            if held is not other and (model_digest(held) is None or model_digest(held) != model_digest(other)):
                raise ModelError(f"two models have the id '{id}'; give one of them another")
        self._loaders[id] = load

    def named(self, id: str) -> type[Model]:
        if id not in self._loaders:
            raise HenadError(
                f"this build does not include model '{id}' (try --list): {unknown('model', id, self)}. For a model of"
                ' your own, give its id, and load it with --models FILE.py, or in a spec with models = ["FILE.py"]'
            )
        return self[id]

    def __getitem__(self, id: str) -> type[Model]:
        return self._loaders[id]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaders)

    def __len__(self) -> int:
        return len(self._loaders)

    def __or__(self, other: "ModelSet") -> "ModelSet":
        joined = ModelSet()
        for id, load in (*self._loaders.items(), *other._loaders.items()):
            joined.add(id, load)
        return joined

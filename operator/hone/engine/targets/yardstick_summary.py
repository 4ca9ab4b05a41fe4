"""What a run is told of its target's yardstick."""

from collections.abc import Sequence

from hone.api import names
from hone.api.base import TargetRef
from hone.api.errors import clipped
from hone.api.run import RunRequest
from hone.api.yardstick import Cue, YardstickEntry
from hone.engine.runtime.settings import Settings
from hone.measure.manifest import SealedYardstick
from hone.observe.heldback import repeats_held_back
from hone.ports.records import Reader
from hone.ports.store import Store
from hone.tasks.task import Task
from hone.wire import generator as wire

_PROXIES_NAMED = 2


def enabled(spec: RunRequest, settings: Settings) -> bool:
    own = spec.yardstick.enabled if spec.yardstick else None
    return settings.yardsticks if own is None else own


async def in_force(
    namespace: str, spec: RunRequest, records: Reader, store: Store, settings: Settings
) -> YardstickEntry | None:
    if spec.target is None or not enabled(spec, settings):
        return None
    target = await records.get(names.CONFIG_MAP, namespace, spec.target.config_map_ref.name)
    if target is None or names.unlabelled(target, names.TARGET):
        return None
    return store.yardsticks.current(await records.tenant(namespace), TargetRef.of(target))


def sealed(entry: YardstickEntry | None, namespace: str, tasks: Sequence[Task]) -> SealedYardstick:
    if entry is None:
        return SealedYardstick()
    return SealedYardstick(cue=cue(entry, namespace), withheld=any(map(repeats_held_back(tasks), entry.decision.texts)))


def for_generators(told: SealedYardstick | None) -> wire.Yardstick | None:
    if told is None or told.cue is None or told.withheld:
        return None
    return wire.Yardstick(id=told.cue.id, cue=told.cue.cue, command=told.cue.command)


def cue(entry: YardstickEntry, namespace: str) -> Cue:
    decision, measure = entry.decision, entry.decision.measure
    text = f"Goal: {_brief(decision.goal, 160)}. "
    text += f"Judge by {_brief(measure.name, 100)} ({measure.direction} is better; {_brief(measure.scope, 100)})."
    if proxies := decision.proxies:
        more = ", and more" if len(proxies) > _PROXIES_NAMED else ""
        text += f" Only a proxy: {', '.join(_brief(each.name, 60) for each in proxies[:_PROXIES_NAMED])}{more}."
    if against := decision.counterevidence:
        more = f" and {len(against) - 1} more" if against[1:] else ""
        text += f" Counterevidence: {_brief(against[0], 80)}{more}."
    text += f" Next: {_brief(decision.next.method, 160)} ({_brief(decision.next.bound, 80)})."
    where = "" if namespace == "default" else f" -n {namespace}"
    return Cue(id=entry.id, cue=text, command=f"hone yardstick show {entry.target.name} {entry.id}{where}")


def _brief(text: str, limit: int) -> str:
    return clipped(" ".join(text.split()).rstrip("."), limit)

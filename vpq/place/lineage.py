"""What the base tells: which places are look-alikes, and what became of a function."""

import re
from collections.abc import Iterable

from vpq.place.evidence import support
from vpq.place.home import Home
from vpq.place.sought import Passage, Sought
from vpq.place.target import Span, Target, key_of, uncommented, written
from vpq.syntax.outline import Scope


def is_twin(target: Target, span: Span, own: Passage, look_alikes: Iterable[Passage]) -> bool:
    """Are the lines around this place those of a look-alike that the base had already?"""
    fit = support(target, own, span)
    return any(support(target, other, span) > fit for other in look_alikes)


def took_over(base: Target, target: Target, sought: Sought, scope: Scope) -> bool:
    """Is there a sign that the edit's code went from its home in the base to this scope?"""
    home = sought.home.names
    if not home or not scope:
        return False
    if scope in base.scopes:
        return home not in target.scopes and _was_inlined(base, target, home, scope)
    if home not in target.scopes:
        # A method or inner function that kept its name went where its owner's code went.
        while len(home) > 1 and len(scope) > 1 and home[-1] == scope[-1]:
            home, scope = home[:-1], scope[:-1]
    if home in target.scopes:
        return _was_extracted(base, target, home, scope)
    return scope not in base.scopes and _was_renamed(base, target, sought, home, scope)


def may_have_taken_over(target: Target, home: Scope, scope: Scope) -> bool:
    """What can be told without the base: the home is gone, or it calls or inherits the scope."""
    if not Home(home).is_in(target):
        return True
    apart = next((n for n, name in enumerate(scope) if home[n : n + 1] != (name,)), None)
    return bool(home) and apart is not None and _mentions(target.body(home), scope[: apart + 1])


def _was_inlined(base: Target, target: Target, home: Scope, caller: Scope) -> bool:
    return _mentions(base.body(caller), home) and not _mentions(target.body(caller), home)


def _was_extracted(base: Target, target: Target, home: Scope, helper: Scope) -> bool:
    """The old function calls the new one, or the old class inherits from the other."""
    if helper in base.scopes:
        header = "".join(target.body(home)).partition(":\n")[0]
        return _mentions([header], helper)
    return _mentions(target.body(home), helper) and not _mentions(base.body(home), helper)


def _was_renamed(base: Target, target: Target, sought: Sought, home: Scope, scope: Scope) -> bool:
    """Most of the body is the same, or a fair part is and the old name is out of use."""
    old_owner, new_owner = home[:-1], scope[:-1]
    is_in_reach = old_owner[: len(new_owner)] == new_owner or old_owner not in target.scopes
    if not is_in_reach:
        return False
    # The answer must be the same before and after the edit is made.
    removed, added = _keys(sought.old.lines), _keys(sought.new.lines)
    old, new = (_keys(body) - added | removed for body in (base.body(home), target.body(scope)))
    shared, *sizes = (sum(map(len, keys)) for keys in (old & new, old, new))
    is_same_name = home[-1].strip("_") == scope[-1].strip("_")
    has_sign = is_same_name or not _mentions(target.body(old_owner[:1]), home)
    return shared > max(sizes) / (4 if has_sign else 2)


def _mentions(lines: Iterable[str], scope: Scope) -> bool:
    code = uncommented(lines)
    return re.search(rf"\b{re.escape(scope[-1])}\b", code) is not None


def _keys(lines: Iterable[str]) -> set[str]:
    return set(map(key_of, written(lines)))

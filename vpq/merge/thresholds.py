"""Every number that placement depends on. scripts/mutate/ shows that each is needed.

Evidence is counted in distinctive lines: a long line that stands once in its file weighs 1.
"""

# A shorter line weighs less, since it is likelier to match by chance.
DISTINCTIVE_LENGTH = 30
# A line's weight is divided by the number of its copies, raised to this power.
COPY_DISCOUNT = 0.5
# Context this many lines from an edit counts half: the nearest lines say most about a place.
HALF_WEIGHT_DISTANCE = 8
# How many lines of context count on each side. More would mostly be other functions.
REACH = 20
# Even a line of no weight is sought this far, so that one new line doesn't hide it.
SHORTEST_LEAP = 2
# A changed line that also stands this near in the context is there with or without the edit.
NEAR_LINES = 3

# More than chance: a short line that stands once, or a long and common one.
ABOVE_CHANCE = 0.2
# A known function rules out most look-alikes, so less evidence places an edit there.
ENOUGH_IN_KNOWN_SCOPE = 0.4
ENOUGH = 1.0
# It takes more to follow an edit out of its function, or to call it present without its context.
STRONG = 2.0

# A runner-up with this share of the best place's evidence makes a tie.
TIE_SHARE = 0.8
# In an unknown function an exact match may be a copy, so a weaker rival is enough for doubt.
RIVAL_SHARE = 0.6
# More places than this are a tie, which keeps the work linear in the file's size.
MOST_PLACES = 200
# Neighbours that upstream has pushed further apart than this are two places, not one gap.
LONGEST_GAP = 40

# A line that upstream edited is still the same one if it keeps this share of its words...
SAME_LINE_SHARE = 0.5
# ...but it takes this share to call two statements alike when nothing else relates them.
SAME_STATEMENT_SHARE = 0.75
# Added lines in a widened gap are the edit's own if they have this share of the gap's context.
FILLED_GAP_SHARE = 0.5
# With this share of an insertion near its place, upstream has merged a variant of it.
PARTLY_MERGED_SHARE = 0.5
# A function counts as renamed if a new one has this share of its body...
RENAMED_SHARE = 0.5
# ...or this share, when the old name is out of use as well.
RENAMED_SHARE_IF_UNUSED = 0.25

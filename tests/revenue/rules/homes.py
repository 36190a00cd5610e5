"""A home's daily use, changed and then judged by the analysis."""

import json
import math
import random
from datetime import date

from revenue.rules.analysis import assess, learn, peer_levels
from revenue.rules.evidence import Day, Facts, Period
from revenue.rules.vocabulary import DayKind

END = date(2026, 6, 30).toordinal()
PERIOD = Period(END + 1, END + 90)
START = END + 31
NO_FACTS = Facts()


def home(seed=0, *, history=400, noise=0.1, season=0.0, weekend=1.0):
    rng, days = random.Random(seed), []
    for day in range(END - history + 1, PERIOD.last + 1):
        kind = DayKind(date.fromordinal(day).weekday() >= 5)
        winter = math.cos((day - END + 165) / 365 * math.tau)
        kwh = 10 * math.exp(rng.gauss(0, noise) + season * winter) * (weekend if kind else 1)
        days.append(Day(day, round(kwh, 3), kind))
    return days


def changed(days, change, first=START, last=PERIOD.last):
    return [day._replace(kwh=change(day)) if first <= day.day <= last else day for day in days]


def judge(days, others=(), facts=NO_FACTS):
    peers = json.loads(json.dumps(peer_levels([days, *others], END), allow_nan=False))
    baseline = json.loads(json.dumps(learn(days, peers, END), allow_nan=False))
    return assess(baseline, [day for day in days if day.day > END - 120], peers, PERIOD, facts)

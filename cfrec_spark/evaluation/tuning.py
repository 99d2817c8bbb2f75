"""A search for the settings that do best on held-out interactions."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field, PositiveInt
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cfrec_spark.algorithms.blend import Blend
from cfrec_spark.algorithms.neighbors import Neighbors
from cfrec_spark.algorithms.recommend import LogRecommender, Recommender
from cfrec_spark.algorithms.rules import Rules
from cfrec_spark.engine.cache import keep
from cfrec_spark.engine.expressions import draw
from cfrec_spark.evaluation.metrics import ACCURACY, Metrics
from cfrec_spark.names import ITEM, USER
from cfrec_spark.prepare.interactions import Interactions
from cfrec_spark.settings import Settings

log = logging.getLogger("cfrec")

_NEIGHBORS = (10, 20, 35, 50, 75, 100, 150, 200, 300, 500)
_TABLES_KEPT = 6
Options = dict[str, Any]
Space = dict[str, tuple[Any, ...]]  # each option's values, in order


class Tuning(Settings):
    """Search"""

    trials: PositiveInt = 30
    """How many settings to try for each job. The blend gets half as many."""
    metric: str = Field(default="ndcg@20", pattern=rf"^({'|'.join(ACCURACY)})@[1-9]\d{{0,3}}$")
    """What to maximise: hit_rate, precision, recall, ndcg, map or mrr, with @ and a list length."""
    max_users: PositiveInt = 30_000
    """Measure each trial on about this many held-out users at most, chosen by hash."""

    @property
    def length(self) -> int:
        return int(self.metric.split("@")[1])


@dataclass(frozen=True)
class Outcome:
    settings: Any
    score: float
    score_before: float


class Search:
    """Options that the user set stay as they are; the first trial is the starting point itself."""

    def __init__(
        self, tuning: Tuning, train: Interactions, truth: DataFrame, rules: Rules, seed: int
    ) -> None:
        self._tuning, self._train, self._seed, self._rules = tuning, train, seed, rules
        truth = truth.join(train.degrees(USER), USER, "left_semi")
        share = tuning.max_users / max(truth.select(USER).distinct().count(), 1)
        if share < 1:
            truth = truth.where(draw(F.col(USER)) < share)
            self._rules = replace(rules, users=keep(truth.select(USER).distinct()))
        self._truth = keep(truth)
        self._tables: OrderedDict[str, Neighbors] = OrderedDict()

    def best_of(self, start: LogRecommender) -> Outcome:
        longest = start.given().get("neighbors", max(_NEIGHBORS))

        def attempt(options: Options) -> tuple[LogRecommender, DataFrame]:
            if options.get("asymmetry", 0.5) != 0.5:
                options = options | {"similarity": "asymmetric-cosine"}
            model = start.but(**options)
            short = model.but(top_n=self._tuning.length)
            return model, short.recommend(self._train, self._neighbors(model, longest), self._rules)

        given = start.given()
        space = {name: own for name, own in _space(start, self._train).items() if name not in given}
        first = {name: getattr(start, name) for name in space}
        return self._search(start.job, space, first, attempt, self._tuning.trials)

    def best_blend(self, start: Blend, models: Mapping[str, LogRecommender]) -> Outcome:
        rules = Blend.rules_for_parts(self._rules)
        parts = {
            job: model.but(top_n=start.depth)
            .top_lists(self._train, model.find(self._train), rules)
            .kept()
            for job, model in models.items()
        }

        def attempt(weights: Options) -> tuple[Blend, DataFrame]:
            blend = start.but(weights=weights) if any(weights.values()) else start
            short = blend.but(top_n=self._tuning.length)
            return blend, short.recommend(self._train, parts, self._rules)

        space: Space = {} if start.weights else dict.fromkeys(parts, _steps(0, 2, 0.2))
        first = dict.fromkeys(space, 1.0)
        return self._search("blend", space, first, attempt, max(self._tuning.trials // 2, 1))

    def _search(
        self,
        name: str,
        space: Space,
        first: Options,
        attempt: Callable[[Options], tuple[Any, DataFrame]],
        trials: int,
    ) -> Outcome:
        import optuna  # slow to import, and needed by nothing else

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=self._seed, n_startup_trials=3)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.enqueue_trial({option: space[option].index(first[option]) for option in space})
        metrics, results = Metrics(k=(self._tuning.length,)), []
        for number in range(trials if space else 1):
            trial = study.ask()
            options = {
                option: values[trial.suggest_int(option, 0, len(values) - 1)]
                for option, values in space.items()
            }
            settings, lists = attempt(options)
            scores = metrics.accuracy(lists.select(USER, ITEM, "rank"), self._truth)
            score = round(scores[self._tuning.metric], 10)  # beyond that, a sum's order decides
            study.tell(trial, score)
            results.append((score, settings))
            log.info(f"{name} trial {number + 1}/{trials}: {score:.4f} with {options}")
        score, settings = max(results, key=lambda result: result[0])
        return Outcome(settings, score, results[0][0])

    def _neighbors(self, model: LogRecommender, longest: int) -> Neighbors:
        """The longest lists of the search, whose heads serve every trial with the same formula."""
        scoring = set(Recommender.model_fields) - {"min_similarity"}
        formula = f"{model.job} {model.model_dump(exclude=scoring)}"
        if formula not in self._tables:
            self._tables[formula] = model.but(neighbors=longest).find(self._train).hold()
            if len(self._tables) > _TABLES_KEPT:
                self._tables.popitem(last=False)[1].release()
        self._tables.move_to_end(formula)
        return self._tables[formula]


def _space(start: LogRecommender, train: Interactions) -> Space:
    """Formula options come in few steps, so that trials often share a similarity table."""
    space: Space = {
        "neighbors": _NEIGHBORS,
        "sharpness": _steps(0.5, 2.5, 0.1),
        "popularity": _steps(-0.6, 0.5, 0.05),
        "history_popularity": _steps(-0.4, 0.4, 0.1),
    }
    if start.side == ITEM:
        space |= {"neighbors_of": ("candidate", "history"), "normalize_weights": (True, False)}
    if start.job == "swing":
        space |= {"alpha": (0.0, 1.0, 5.0, 20.0), "user_exponent": _steps(0, 1, 0.25)}
    elif start.engine == "kernel":
        space["shrink"] = (0.0, 2.0, 10.0, 50.0)
        if not train.has_ratings and "similarity" not in start.given():
            space |= {"asymmetry": _steps(0.1, 0.9, 0.2), "weighting": ("none", "iuf")}
    return space


def _steps(low: float, high: float, step: float) -> tuple[float, ...]:
    return tuple(round(low + n * step, 2) + 0.0 for n in range(round((high - low) / step) + 1))

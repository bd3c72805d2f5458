"""The saved format: each kind of record, the class that stands for it, and its fields in that class's order.

The names here are the file's own, so classes and their fields can be renamed freely. To add, remove or reorder
anything, raise `VERSION` and add a step to `upgrades`.
"""

from dataclasses import fields
from typing import NamedTuple

from .. import families
from ..automatic.method import AutomaticMethod
from ..data.calendar import CalendarPart
from ..data.source import Table
from ..data.values import Factor
from ..engines.adaboost import VotePath
from ..engines.path import JointPath, Path
from ..families import distributions
from ..families.abilities import Baseline
from ..families.categorical import EarlyPropOdds
from ..families.competing_risks import CauseBaselines
from ..families.counts import EarlyHurdle
from ..families.glm import GLM
from ..families.shares import BinomialShares, GLMShares
from ..families.votes import Votes
from ..forms.axes import BinAxis, LevelAxis, PieceAxis
from ..forms.combined import GapGuard, ProductForm, SumForm
from ..forms.form import Input
from ..forms.kernels import KernelSum
from ..forms.linear import LinearForm
from ..forms.tables import Lookup, PiecewisePolynomial
from ..forms.trees import Branch, TreeSum
from ..formula.contrasts import Coding, Contrast
from ..formula.factors import CutIntervals, Labelling
from ..formula.recipe import Recipe
from ..formula.regression_splines import BSplines, CubicSplines, NaturalSplines
from ..formula.rescaling import FractionalPowers, JointPolynomials, Polynomials, Rescaling
from ..learners.arrays import ArrayProduct
from ..learners.bsplines import SplineBasis
from ..learners.btree import Tree
from ..learners.cells import Cells, LevelBins, NumericBins, ScoredBins
from ..learners.combined import Modifier, Product, Projected, Varying
from ..learners.custom_learner import CustomLearner
from ..learners.edited import FormLearner
from ..learners.gaps import SkippingGaps, TreeWithGaps, WithGap
from ..learners.joined import Concatenation
from ..learners.kernels import KernelBasis
from ..learners.learner import Linear
from ..learners.linear import Indicators, LinearBasis, ScaledColumns
from ..learners.lists import LearnerList, ParameterLearners
from ..learners.model_matrix import Centred, Column, Columns
from ..learners.psplines import Tensor
from ..learners.radial import RadialBasis
from ..learners.shapes import Constrained
from ..learners.signals import SignalBasis
from ..learners.sloped_cells import SlopedCells
from ..learners.time_varying import TimeVarying
from ..learners.voting_trees import VotingTree, VotingTrees
from ..linalg.smoothing import GapPenalty, OrthogonalPenalty, Penalty
from ..model.auto_tuning import AutoTuning, Screening
from ..model.description import Description, Offset
from ..model.history import History
from ..model.joint import JointDescription
from ..model.methods import DistributionalMethod, GradientMethod, LikelihoodMethod
from ..model.training_summary import Span, TrainingSummary
from ..model.voting import VotingMethod
from ..resampling.candidates import Candidates
from ..trees.inference import TreeControls
from .saved_model import SavedModel, SavedSteps
from .saved_rows import SavedRows, SavedSparse

VERSION = 4


class Record(NamedTuple):
    kind: type
    fields: str = ""  # "-" for one that is not saved

    def attributes(self) -> dict[str, str]:
        """From the file's names to the class's."""
        pairs = zip(self.fields.split(), fields(self.kind), strict=True)
        return {name: field.name for name, field in pairs if name != "-"}


RECORDS = {
    # Models
    "model": Record(
        SavedModel,
        "description start updates nuisance reduction frequency history training-summary held-out-loss edits",
    ),
    "steps": Record(SavedSteps, "description history training-summary"),
    "history": Record(History, "record df"),
    "description": Record(
        Description,
        "algorithm method formula response levels family recipe learners nobs dropped offset strata block "
        "matrix-columns notes statuses keeps-gaps curves-end tuning argument-columns banded",
    ),
    "joint-description": Record(
        JointDescription,
        "algorithm method formula response levels family recipe learners nobs dropped offset strata block "
        "matrix-columns notes statuses keeps-gaps curves-end tuning argument-columns banded written formulas offsets",
    ),
    "distributional": Record(DistributionalMethod, "nu start stabilization cyclic"),
    "joint-path": Record(
        JointPath, "start predictors selected lengths params ends risk oob-risk nuisance block starts"
    ),
    "automatic": Record(AutomaticMethod, "pairs most-pairs monotone seed"),
    "auto-tuning": Record(AutoTuning, "lead kept screening"),
    "screening": Record(Screening, "lead steps share"),
    "candidates": Record(Candidates, "parameters counts risk"),
    "gradient": Record(GradientMethod, "nu start"),
    "likelihood": Record(LikelihoodMethod, "nu penalties criterion standardize"),
    "voting": Record(VotingMethod, "nu max-depth"),
    "offset": Record(Offset, "keys constant must-be-given"),
    "path": Record(Path, "start predictors selected lengths params ends risk oob-risk nuisance block"),
    "vote-path": Record(VotePath, "classes trees alpha error risk oob-risk weight oob-weight ending"),
    # Rows, and what stands in for them
    "saved-rows": Record(
        SavedRows, "table sparse keep index weights held-out offset groups strata resample unit as-in-r time"
    ),
    "saved-sparse": Record(SavedSparse, "names values rows starts"),
    "table": Record(Table, "n columns clocks gaps"),
    "factor": Record(Factor, "codes levels ordered from-text contrast"),
    "stand-ins": Record(TrainingSummary, "spans baseline dependence means dispersion"),
    "span": Record(Span, "values discrete typical median"),
    "baseline": Record(Baseline, "reference times strata log-jumps levels ends"),
    "cause-baselines": Record(CauseBaselines, "reference times strata log-jumps levels ends"),
    # What a formula learned from the data
    "recipe": Record(Recipe, "sources learned functions factors clocks widths headers calendar"),
    "calendar-part": Record(CalendarPart, "column cycle clock"),
    "coding": Record(Coding, "levels matrix suffixes"),
    "contrast": Record(Contrast, "kind level"),
    "rescaling": Record(Rescaling, "shift scale"),
    "polynomials": Record(Polynomials, "mean constant recurrence"),
    "fractional-powers": Record(FractionalPowers, "shift scale powers"),
    "intervals": Record(CutIntervals, "edges labels right include-lowest ordered"),
    "labelling": Record(Labelling, "levels labels ordered declared"),
    "b-splines": Record(BSplines, "knots degree include-intercept"),
    "natural-splines": Record(NaturalSplines, "splines"),
    "joint-polynomials": Record(JointPolynomials, "margins"),
    "cubic-splines": Record(CubicSplines, "knots constraints"),
    # Learners
    "learner-list": Record(LearnerList, "names learners"),
    "voting-trees": Record(VotingTrees, "columns others"),
    "pool": Record(ParameterLearners, "parameters parts"),
    "columns": Record(Columns, "names parts means constant fills"),
    "linear": Record(Linear, "basis penalty"),
    "penalty": Record(Penalty, "matrix nullity df lam -"),
    "gap-penalty": Record(GapPenalty, "matrix nullity df lam -"),
    "orthogonal-penalty": Record(OrthogonalPenalty, "matrix nullity df lam - fixed"),
    "skipping-gaps": Record(SkippingGaps, "learner"),
    "tree-with-gaps": Record(TreeWithGaps, "keys factors unordered by controls fills"),
    "constrained": Record(Constrained, "linear rows boundary softness"),
    "tree": Record(Tree, "keys factors unordered by controls"),
    "controls": Record(TreeControls, "max-depth min-split min-bucket test min-criterion"),
    "custom": Record(CustomLearner, "name kind settings written variables"),
    "voting-tree": Record(VotingTree, "columns"),
    "edited": Record(FormLearner, "forms keys complete-keys known stepwise abstains is-alone"),
    # The forms of edited terms
    "input": Record(Input, "key column"),
    "level-axis": Record(LevelAxis, "key levels level-cells"),
    "bin-axis": Record(BinAxis, "key cuts"),
    "piece-axis": Record(PieceAxis, "key edges periodic"),
    "lookup": Record(Lookup, "axes table"),
    "piecewise-polynomial": Record(PiecewisePolynomial, "axes table"),
    "linear-form": Record(LinearForm, "inputs centres slopes intercept"),
    "kernel-sum": Record(KernelSum, "inputs knots scales weights smoothness"),
    "branch": Record(Branch, "feature threshold left-codes left right"),
    "tree-sum": Record(TreeSum, "features trees"),
    "sum-form": Record(SumForm, "parts"),
    "product-form": Record(ProductForm, "parts"),
    "gap-guard": Record(GapGuard, "form inputs at-gap levels"),
    # Bases
    "column": Record(Column, "name parts mean fill"),
    "time-varying": Record(TimeVarying, "columns cuts times splines"),
    "with-gap": Record(WithGap, "basis"),
    "cells": Record(Cells, "axes"),
    "scored-bins": Record(ScoredBins, "cells scores shown"),
    "sloped-cells": Record(SlopedCells, "cells low high"),
    "ranges": Record(NumericBins, "key cuts"),
    "groups": Record(LevelBins, "key levels bins"),
    "centred": Record(Centred, "basis means"),
    "linear-basis": Record(LinearBasis, "intercept parts constant random"),
    "numbers": Record(ScaledColumns, "shift scale origin"),
    "indicators": Record(Indicators, "key known random"),
    "spline-basis": Record(SplineBasis, "key low high knots degree cyclic"),
    "radial-basis": Record(RadialBasis, "keys knots theta smoothness root"),
    "modifier": Record(Modifier, "key coding origin"),
    "product": Record(Product, "left right"),
    "array-product": Record(ArrayProduct, "left right"),
    "kernel-basis": Record(KernelBasis, "keys kernel knots scale root"),
    "signal-basis": Record(SignalBasis, "keys means positions spline"),
    "tensor": Record(Tensor, "left right"),
    "varying": Record(Varying, "left right"),
    "beside": Record(Concatenation, "left right"),
    "projected": Record(Projected, "basis matrix"),
    # Families
    "gaussian": Record(families.Gaussian),
    "laplace": Record(families.Laplace),
    "huber": Record(families.Huber, "d"),
    "quant-reg": Record(families.QuantReg, "tau qoffset"),
    "expect-reg": Record(families.ExpectReg, "tau"),
    "binomial": Record(families.Binomial, "type link df"),
    "binomial-shares": Record(BinomialShares, "type link df"),
    "ada-exp": Record(families.AdaExp),
    "auc": Record(families.AUC),
    "prop-odds": Record(families.PropOdds),
    "early-prop-odds": Record(EarlyPropOdds, "ends"),
    "multinomial": Record(families.Multinomial),
    "poisson": Record(families.Poisson),
    "nbinomial": Record(families.NBinomial, "nuirange"),
    "hurdle": Record(families.Hurdle, "nuirange"),
    "early-hurdle": Record(EarlyHurdle, "nuirange"),
    "gamma-reg": Record(families.GammaReg, "nuirange"),
    "rcg": Record(families.RCG),
    "cox-ph": Record(families.CoxPH, "ties"),
    "competing-risks": Record(families.CompetingRisks, "ties"),
    "fine-gray": Record(families.FineGray, "cause"),
    "weibull": Record(families.Weibull, "nuirange"),
    "loglog": Record(families.Loglog, "nuirange"),
    "lognormal": Record(families.Lognormal, "nuirange"),
    "gehan": Record(families.Gehan),
    "cindex": Record(families.Cindex, "sigma ipcw"),
    "glm": Record(GLM, "family link family-parameter link-parameter"),
    "glm-shares": Record(GLMShares, "family link family-parameter link-parameter"),
    "classes": Record(Votes),
    "gaussian-lss": Record(distributions.GaussianLSS),
    "student-t-lss": Record(distributions.StudentTLSS),
    "gamma-lss": Record(distributions.GammaLSS),
    "beta-lss": Record(distributions.BetaLSS),
    "zaga": Record(distributions.ZAGA),
    "bccg": Record(distributions.BCCG, "mu-link"),
    "bct": Record(distributions.BCT, "mu-link"),
    "nbinomial-lss": Record(distributions.NBinomialLSS),
    "zipo-lss": Record(distributions.ZIPoLSS),
    "zinb-lss": Record(distributions.ZINBLSS),
    "weibull-lss": Record(distributions.WeibullLSS),
    "loglog-lss": Record(distributions.LogLogLSS),
    "lognormal-lss": Record(distributions.LogNormalLSS),
}

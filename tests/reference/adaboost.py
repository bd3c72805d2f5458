"""Regenerates the AdaBoost cases from scikit-learn: run `python adaboost.py`."""

import json
from pathlib import Path

import pandas as pd
import sklearn
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

FOLDER = Path(__file__).resolve().parent
DATA = FOLDER.parents[1] / "data"


def case(name, data, response, *, without, args, dropna=False):
    frame = pd.read_csv(DATA / f"{data}.csv")
    if dropna:
        frame = frame.dropna()
    x = frame.drop(columns=[response, without])
    stump = DecisionTreeClassifier(max_depth=1)
    model = AdaBoostClassifier(stump, n_estimators=args["mstop"], learning_rate=args.get("nu", 1), random_state=0)
    model.fit(x, frame[response])
    record = {
        "id": name,
        "data": data,
        "dropna": dropna,
        "fit": "adaboost",
        "formula": f"{response} ~ {' + '.join(x.columns)}",
        "args": args,
        "tol": 1e-7,
        "source": f"scikit-learn {sklearn.__version__}",
        "expect": {
            "selected": [int(tree.tree_.feature[0]) for tree in model.estimators_],
            "classes": model.predict(x).tolist(),
            "alpha": [float(f"{alpha:.10g}") for alpha in model.estimator_weights_],
        },
    }
    (FOLDER / "cases" / f"{name}.json").write_text(json.dumps(record) + "\n", encoding="utf-8")
    print(name)


if __name__ == "__main__":
    case("ada-binary", "wpbc", "status", without="time", args={"mstop": 40}, dropna=True)
    # Both petal columns isolate setosa, and scikit-learn breaks such a tie at random.
    case("ada-samme", "iris", "Species", without="Petal.Length", args={"mstop": 40, "nu": 0.5})

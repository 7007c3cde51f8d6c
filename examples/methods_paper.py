"""Make a paper's tables and figures from one study: python examples/methods_paper.py"""

from pathlib import Path

import numpy as np

from imbsim import LR, Firth, LogisticDGP, grid, run


def first_slope(trial):
    """The error of the first coefficient, and whether its 95% Wald interval holds the truth."""
    design = np.column_stack([trial.X_train, np.ones(len(trial.X_train))])
    p = trial.model.predict_proba(trial.X_train)[:, 1]
    information = design.T @ (design * (p * (1 - p))[:, None])
    standard_error = np.sqrt(np.linalg.inv(information)[0, 0])
    error = trial.model.coef_[0, 0] - trial.dgp.coefficients[0]
    return {"bias": error, "coverage": float(abs(error) < 1.96 * standard_error)}


def main(folder="methods-paper", replicates=500):
    dgp = LogisticDGP(beta=[-2, 1, 0.5, -0.5], n_test_samples=1000)
    results = run(
        grid(dgp, n_train_samples=[150, 300, 600], n_noise_features=[0, 6]),
        {"ML": LR(C=np.inf), "Firth": Firth(), "Ridge": LR(C="cv")},
        metrics=[first_slope, "mape"],
        replicates=replicates,
        keep_predictions=min(replicates, 20),
        layout="wide",
    )
    print(results)

    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    (folder / "tables.tex").write_text(results.to_latex())
    results.figure("map", metric="mape").savefig(folder / "map.pdf")
    results.figure("calibration").savefig(folder / "calibration.pdf")
    return results


if __name__ == "__main__":
    main()

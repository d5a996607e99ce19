"""An Optuna sweep over PPO's settings. A trial that lags at a checkpoint is pruned, and its run is saved."""

import math
from pathlib import Path

import sorry_agents
import sorry_env

try:
    import optuna
except ModuleNotFoundError:
    raise SystemExit('this example needs Optuna: run pip install ".[optuna]" in the sorry-env folder') from None


def objective(trial, folder, steps, games):
    def report(row):
        if not math.isnan(row["win_rate"]):  # Only checkpoints are evaluated.
            trial.report(row["win_rate"], row["steps"])
            if row["steps"] < steps and trial.should_prune():
                raise optuna.TrialPruned

    settings = {
        "rules.players": 2,
        "steps": steps,
        "checkpoints": 4,
        "n_envs": 128,
        "batch_size": 1024,
        "learning_rate": trial.suggest_float("learning_rate", 1e-5, 3e-2, log=True),
        "ent_coef": trial.suggest_float("ent_coef", 1e-4, 0.1, log=True),
        "gae_lambda": trial.suggest_float("gae_lambda", 0.3, 1.0),
        "evaluation": {"games": games, "final_games": games},
    }
    run = sorry_agents.train("long", folder / f"trial-{trial.number}", settings, callback=report)
    return run.result.agents[0].win_rate


def main(trials=20, steps=131_072, games=2000, folder="runs/sweep"):
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.optimize(lambda trial: objective(trial, Path(folder), steps, games), trials)
    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    print(f"{len(pruned)} of {trials} trials were pruned. The best had {study.best_params}.")

    # The best of many noisy figures flatters itself, so the winner plays again, on other deals.
    best, rules = Path(folder, f"trial-{study.best_trial.number}"), sorry_env.Classic(players=2)
    own = sorry_agents.arena.run([best, "greedy"], rules, 5 * games, seed=1000).agents[0]
    print(f"{best} against greedy: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()

"""The torch side: modules, the policy for Stable-Baselines3, saving and loading."""

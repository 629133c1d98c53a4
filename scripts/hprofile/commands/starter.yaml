# `hprofile run` runs this as it is: it trains two small agents on CartPole, profiles them as they learn, and
# writes results/my_study/index.html. docs/reference/config.md and docs/how-to/game.md have every key.
name: my_study # results go to results/my_study/

environments:
  cartpole:
    id: CartPole-v1 # any Gymnasium id, or module:id
    objects: {cart: [0, 1], pole: [2, 3]} # features by index; left out, each feature is an object
  # breakout: BreakoutNoFrameskip-v4 # labels and SB3's preprocessing are built in
  # pixels:
  #   id: my_games:Catch-v0
  #   grey: true # the preprocessing that the agents were trained with
  #   resize: [84, 84]
  #   frame_stack: 4
  #   objects:
  #     ball: "#ff0000" # by colour
  #     score: {y: [0, 20]} # by region

algorithms: # to train here. The keys are Stable-Baselines3's
  ppo:
    network: mlp # for vectors; `nature` or `small` for images
    steps: 20_480
    checkpoints: {count: 6}
    n_envs: 8
    n_steps: 64
    batch_size: 128
    learning_rate: 1.0e-3
    schedule: constant
    clip_range: 0.2

# To profile agents of your own, name them here and under the study's `algorithms`.
# imported:
#   mine: logs/ppo # a CheckpointCallback or RL Zoo folder, a file, or a glob such as "runs/seed_{seed}/*.zip"
#   ablations: {sheet: runs.csv} # with the columns path, group, seed and step
#   cleanrl: {checkpoints: "runs/*/*.pt", loader: "my_agent.py:load"} # any torch network

evaluation: {episodes: 5} # episodes that score each checkpoint

studies:
  first:
    environments: cartpole
    algorithms: ppo # or [ppo, mine]
    seeds: 2 # to train; imported agents bring their own
    methods: lrp # also gradient, smoothgrad, perturbation, object, jacobian
    dataset: {algorithm: ppo, seeds: 2} # whose play the labeled samples come from
    checks: baselines
    # comparisons:
    #   profiles: {test: anosim, by: algorithm} # do the groups attend to different objects?

# The arm with static and with moving buttons, taught by imitation. It needs the extra `arm`.
# docs/findings.md has the results.
name: buttons
description: >-
  Arms learn to press the button of the screen's colour, with the buttons in one place or shifted in each episode. They
  imitate a scripted teacher and never see the reward, so what they attend to need not be what the paper's PPO agents do.

environments:
  static: {id: hprofile/ChoiceReaction-v0, scale_rates: true}
  moving: {id: hprofile/ChoiceReaction-v0, scale_rates: true, moving: true}

algorithms:
  dagger: # fixed on another seed, by the presses alone
    steps: 30_720
    checkpoints: {count: 11}
    decay: {remaining: 0.5}

evaluation: {episodes: 10, checkpoints: 2}

studies:
  buttons:
    environments: [static, moving]
    algorithms: dagger
    seeds: 5
    methods: [lrp, gradient] # swap would take longer than the training, with 49 objects
    dataset: {algorithm: dagger, seeds: 2, span: 200, samples: 50, strict: true, unique: true}
    comparisons:
      buttons: {test: ttest, by: environment, object: buttons}
      vision: {test: ttest, by: environment, object: vision}
      proprioception: {test: ttest, by: environment, object: proprioception}
    primary: {comparison: buttons, method: lrp}
    checks: baselines
    reliance: # of the shipped agents
      {objects: [buttons, screen, arm, proprioception], seeds: 2, budget: 24k, episodes: 8, max_steps: 100, replays: 0}

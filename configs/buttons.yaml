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
    steps: 20_480
    checkpoints: {count: 11}
    decay: {remaining: 0.5}

evaluation: {episodes: 4, checkpoints: 2}

studies:
  buttons:
    environments: [static, moving]
    algorithms: dagger
    seeds: 4
    methods: [lrp, gradient] # swap would take longer than the training, with 49 objects
    dataset: {algorithm: dagger, seeds: 2, span: 200}
    comparisons:
      buttons: {test: ttest, by: environment, object: buttons}
      vision: {test: ttest, by: environment, object: vision}
    primary: {comparison: buttons, method: lrp}
    checks: baselines
    reliance: {objects: [buttons, screen, proprioception], interventions: hide, episodes: 5, max_steps: 160, replays: 1}

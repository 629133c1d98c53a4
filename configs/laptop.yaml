# Case study II at the largest size that two cores finish in about five hours. docs/pong.md has its results.
name: laptop
description: >-
  Distractor against Dual Pong, with five agents each. The algorithm, the network, the colours and the serve are
  chosen so that a CPU learns the game within an hour, and are not the paper's.

environments:
  distractor: # the paper's v1
    id: hprofile/DistractorPong-v0
    <<: &easier
      background: black # a constant bright picture slows learning
      wall_colour: black
      serve_spread: 40 # so that standing still does not pay
      ball_colours: [white, [96, 96, 96]] # the paper's are 236 and 226 in grey
  dual: # its v2
    id: hprofile/DualPong-v0
    <<: *easier

algorithms:
  ppo:
    network: small
    input_gain: 8
    steps: 3.2M
    checkpoints: {count: 51}
    n_envs: 16
    n_steps: 32
    n_epochs: 2
    batch_size: 128
    learning_rate: 7.0e-4
    schedule: constant
    decay: {remaining: 0.3} # at a constant rate, the choice of ball swings from checkpoint to checkpoint
    clip_range: 0.2
    ent_coef: 0.03
    gamma: 0.9
    gae_lambda: 0.8

methods:
  lrp: {first_layer: wsquare} # the paper's
  lrp_zplus: {type: lrp, first_layer: zplus}

evaluation: {episodes: 10, checkpoints: 26}

studies:
  pong:
    environments: [distractor, dual]
    algorithms: ppo
    seeds: 5
    methods: [lrp, lrp_zplus, gradient, smoothgrad, perturbation]
    dataset: {algorithm: ppo, seeds: [0]} # one seed, so that each later agent can be profiled as soon as it is trained
    comparisons:
      reward: {test: anosim, by: environment, methods: [lrp, lrp_zplus]}
    primary: {comparison: reward, method: lrp}
    ball_test: {checkpoints: 6}
    reliance: {interventions: hide}
    checks: [order, baselines, background]

# The demo: does the reward change what a Pong agent looks at? Copy this file to start your own.
# docs/configuration.md has every key.
name: demo # results go to results/demo/
description: >-
  Six small agents, trained for about three minutes each. A run this short can show that the pipeline works,
  that agents begin to learn, and that their attention moves as they do. It cannot test the paper's claims: the
  agents are far from mastering the game, three seeds a group cannot give ANOSIM a p below 0.1, and the algorithm,
  the network, the colours and the serve are all chosen for speed and are not the paper's.

environments:
  distractor: # the paper's v1: the second ball, B2, gives no reward
    id: hprofile/DistractorPong-v0
    <<: &easier
      background: black # a constant bright picture slows learning
      wall_colour: black
      serve_spread: 40 # serves vary in height, so that standing still does not pay
  dual: # the paper's v2: returning B2 is rewarded too
    id: hprofile/DualPong-v0
    <<: *easier

algorithms:
  ppo:
    network: small
    input_gain: 8 # small sprites on black are faint
    steps: 160_000
    checkpoints: {count: 13}
    n_envs: 16
    n_steps: 32
    n_epochs: 2
    batch_size: 128
    learning_rate: 7.0e-4
    schedule: constant
    clip_range: 0.2
    ent_coef: 0.03
    gamma: 0.9
    gae_lambda: 0.8

methods:
  lrp: {first_layer: wsquare} # the paper's
  lrp_zplus: {type: lrp, first_layer: zplus} # keeps relevance on the objects

evaluation: {episodes: 8, max_steps: 3000}

studies:
  pong:
    environments: [distractor, dual]
    algorithms: ppo
    seeds: [0, 1, 2] # add one, and only it is trained
    methods: [lrp, lrp_zplus]
    dataset: {algorithm: ppo, seeds: [0, 1, 2]} # whose play the 50 labeled samples come from
    comparisons:
      profiles: {test: anosim, by: environment}
      second_ball: {test: ttest, by: environment, object: B2}
    primary: {comparison: profiles, method: lrp}
    checks: baselines

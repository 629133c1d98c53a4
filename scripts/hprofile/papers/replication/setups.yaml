# What the papers' figures and claims refer to. A config's environments and methods are matched by these settings,
# whatever they are called there, and its studies by name.

# An agent has learned if it clearly beats its untrained return and ends above `learned`. In Custom Pong it has to hit
# the ball that it is paid for, and `learned` serves only for scores that were stored without the balls' returns.
environments:
  breakout:
    name: Breakout
    maker: Atari's
    settings: {id: BreakoutNoFrameskip-v4}
    learned: 17 # assumed: ten times a random policy's return in Mnih et al. 2015
    miniature: MinAtar/Breakout
  pong:
    name: Pong
    maker: Atari's
    settings: {id: PongNoFrameskip-v4}
    learned: 0 # it wins its matches
  space_invaders:
    name: Space Invaders
    maker: Atari's
    settings: {id: SpaceInvadersNoFrameskip-v4}
    learned: 450 # assumed, as the text has no return: three times a random policy's in Mnih et al. 2015
    miniature: MinAtar/SpaceInvaders
  ms_pacman:
    name: Ms. Pac-Man
    maker: Atari's
    settings: {id: MsPacmanNoFrameskip-v4}
    learned: 920 # assumed, likewise
  amidar:
    name: Amidar
    maker: Atari's
    settings: {id: AmidarNoFrameskip-v4}
    learned: 30 # assumed, as the text has no return: five times a random policy's
  baseline:
    name: Baseline Pong
    settings: {id: hprofile/BaselinePong-v0, swap_colours: false}
    learned: 0 # it wins its matches
  distractor:
    name: Distractor Pong
    settings: {id: hprofile/DistractorPong-v0, swap_colours: false}
    learned: 0
  dual:
    name: Dual Pong
    settings: {id: hprofile/DualPong-v0, swap_colours: false}
    learned: -10.5 # by Table 3's rewards, about what returning every B2 and no B1 earns
  baseline_swapped:
    name: Baseline Pong
    settings: {id: hprofile/BaselinePong-v0, swap_colours: true}
    learned: 0
  distractor_swapped:
    name: Distractor Pong
    settings: {id: hprofile/DistractorPong-v0, swap_colours: true}
    learned: 0
  dual_swapped:
    name: Dual Pong
    settings: {id: hprofile/DualPong-v0, swap_colours: true}
    learned: -10.5
  static: # another reward would make the paper's scores meaningless
    name: the task with static buttons
    settings: {id: hprofile/ChoiceReaction-v0, moving: false, reach_decay: 10}
    learned: 38 # half of section 4.3's 76.4
  moving:
    name: the task with moving buttons
    settings: {id: hprofile/ChoiceReaction-v0, moving: true, reach_decay: 10}
    learned: -16.5 # one standard deviation under section 4.3's −4.5
  car:
    name: the car task
    settings: {id: hprofile/RemoteDriving-v0}
    learned: 0.5 # assumed, as the text has no return: it parks in most episodes
    measure: success

learned_in_miniature: 3 # assumed: six times an untrained agent's return in MinAtar's Breakout

methods:
  lrp: &lrp {type: lrp, target: outputs, first_layer: wsquare, q: 0.9, layer: features, neuron: null, pooling: sum, dataset: constant}
  lrp_online: {<<: *lrp, dataset: online}
  gradient: &gradient {type: gradient, layer: features, pooling: sum, dataset: constant}
  smoothgrad: {<<: *gradient, type: smoothgrad}
  perturbation: {<<: *gradient, type: perturbation}

# The scale of each in configs/paper.yaml. A smaller config may hold it under one of the names in `also`.
# The recipes leave out what that config has to assume, so any value of it counts as the paper's.
studies:
  atari:
    agents: 10
    steps: 10M
    any_games: true
    recipes: &appendix_f
      a2c: {n_envs: 100, learning_rate: 7.0e-4, gamma: 0.99, ent_coef: 0.01, vf_coef: 0.25}
      ppo: {n_envs: 100, learning_rate: 2.5e-4, gamma: 0.98, ent_coef: 0.01, vf_coef: 0.5}
      dqn: &dqn
        learning_rate: 1.0e-4
        gamma: 0.99
        buffer_size: 100_000
        batch_size: 32
        train_freq: 4
        target_update_interval: 1000
        exploration_fraction: 0.1
        exploration_final_eps: 0.01
      qrdqn:
        <<: *dqn
        n_quantiles: 50
        learning_rate: 5.0e-5
        batch_size: 64
        target_update_interval: 10_000
        exploration_fraction: 0.025
  atari_methods: {agents: 5, steps: 10M, recipes: *appendix_f, any_games: true, also: atari}
  atari_maps: {agents: 1, steps: 10M, recipes: *appendix_f, also: [atari_methods, atari]}
  breakout_datasets: {agents: 10, steps: 10M, recipes: *appendix_f, also: atari}
  pong: {agents: 50, steps: 10M, algorithm: a2c, recipes: *appendix_f}
  pong_colours: {agents: 20, steps: 10M, algorithm: a2c, recipes: *appendix_f, by_look: true, also: pong}
  pong_methods: {agents: 50, steps: 10M, algorithm: a2c, recipes: *appendix_f, also: [methods, pong]}
  car:
    agents: 10
    steps: 200M
    algorithm: ppo
    recipes:
      ppo: {n_envs: 20, batch_size: 1000, learning_rate: 5.0e-5}
    also: arm
  buttons:
    agents: 10
    steps: 50M
    algorithm: ppo
    recipes:
      ppo: {learning_rate: 5.0e-5}
    also: arm
  counterfactuals:
    agents: 1
    steps: 40M
    algorithm: a2c
    recipes:
      a2c:
        learning_rate: 7.0e-4
        schedule: linear
        vf_coef: 0.5
        ent_coef: 0.01
        gamma: 0.99
        max_grad_norm: 0.5
        optimizer: rmsprop
    also: public

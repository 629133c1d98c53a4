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
studies:
  atari: {agents: 10, steps: 10M, any_games: true}
  atari_methods: {agents: 5, steps: 10M, any_games: true, also: atari}
  atari_maps: {agents: 1, steps: 10M, also: [atari_methods, atari]}
  breakout_datasets: {agents: 10, steps: 10M, also: atari}
  pong: {agents: 50, steps: 10M, algorithm: a2c}
  pong_colours: {agents: 20, steps: 10M, algorithm: a2c, by_look: true, also: pong}
  pong_methods: {agents: 50, steps: 10M, algorithm: a2c, also: [methods, pong]}
  car: {agents: 10, steps: 200M, algorithm: ppo, also: arm}
  buttons: {agents: 10, steps: 50M, algorithm: ppo, also: arm}
  counterfactuals: {agents: 1, steps: 40M, algorithm: a2c, also: public}

# The papers' experimental claims. A `measure` is a function in quantities.py; `minus` subtracts the same measure
# of other algorithms or methods.
# `between` is the tolerance, and was set from the papers alone. For a claim of significance, `effect` gives the
# size, and `smallest_effect` is the nearer end of the range that the claim about that size accepts.

# Beylier et al. 2025, case study I
breakout_r: &atari_r
  figure: figure_2
  source: Beylier, 4.1
  claim: In Breakout, final profiles separate by algorithm
  published: R = 0.90
  between: [0.75, 1]
  study: atari
  environments: breakout
  algorithms: &algorithms [a2c, ppo, dqn, qrdqn]
  measure: {type: anosim, by: algorithm}
pong_r:
  <<: *atari_r
  claim: In Pong, final profiles separate by algorithm
  published: R = 0.80
  between: [0.65, 0.95]
  environments: pong
space_invaders_r:
  <<: *atari_r
  claim: In Space Invaders, final profiles separate by algorithm
  published: R = 0.88
  between: [0.73, 1]
  environments: space_invaders
ms_pacman_r:
  <<: *atari_r
  claim: In Ms. Pac-Man, final profiles separate by algorithm
  published: R = 0.93
  between: [0.78, 1]
  environments: ms_pacman
atari_p: &atari_p
  <<: *atari_r
  kind: significance
  effect: {type: anosim, by: algorithm}
  smallest_effect: 0.65 # Pong's, which is the lowest of the four
  claim: The separation by algorithm is significant in each game that was run
  published: p = 0.01
  between: [0, 0.05]
  environments: &games [breakout, pong, space_invaders, ms_pacman]
  measure: {type: anosim, by: algorithm, value: p}
atari_matched:
  <<: *atari_p
  effect: {type: anosim, by: algorithm, at: matched}
  figure: figure_19
  claim: Profiles separate by algorithm at matched returns too
  published: significant
  measure: {type: anosim, by: algorithm, value: p, at: matched}
early_likeness:
  <<: *atari_r
  environments: *games
  source: Beylier, 4.1 and I.2
  claim: Algorithms are more alike early in training than at its end (distance between their profiles, early / final)
  published: alike, then apart
  between: [0, 0.99]
  measure: {type: early_distance}
early_shift:
  <<: *atari_r
  claim: In Breakout, attention moves to ball and paddle before the return rises (change in their share)
  published: rises
  between: &more [0.01, null]
  measure: {type: share, of: [ball, paddle], at: before_gains, since: untrained}
bricks_dqn: &bricks
  <<: *atari_r
  claim: DQN and QR-DQN end with most attention on the bricks
  published: about 0.6
  between: [0.45, 0.75]
  algorithms: [dqn, qrdqn]
  measure: {type: share, of: bricks}
bricks_a2c:
  <<: *bricks
  claim: A2C and PPO end with little attention on the bricks
  published: about 0.2
  between: [0.05, 0.35]
  algorithms: [a2c, ppo]
bricks_early:
  <<: *bricks
  claim: DQN alone returns to the bricks early (its share a quarter through training, less each other algorithm's)
  published: higher
  between: *more
  algorithms: dqn
  minus: {algorithms: [a2c, ppo, qrdqn]}
  measure: {type: share, of: bricks, at: quarter}
score_dqn:
  <<: *bricks
  of_the_game_itself: true
  claim: DQN's final return in Breakout
  published: about 200
  between: [150, 250]
  algorithms: dqn
  measure: {type: score}
score_others:
  <<: *bricks
  of_the_game_itself: true
  claim: The other algorithms' final returns in Breakout
  published: about 400
  between: [300, 500]
  algorithms: [a2c, ppo, qrdqn]
  measure: {type: score}
recoloured_dqn:
  <<: *bricks
  claim: Recoloured bricks ruin DQN and QR-DQN
  published: Δr near −1
  between: [-1, -0.7]
  measure: &recoloured {type: recoloured, objects: [bricks]}
recoloured_a2c:
  <<: *bricks
  claim: Recoloured bricks leave A2C and PPO unharmed
  published: Δr near 0
  between: [-0.3, 0.3]
  algorithms: [a2c, ppo]
  measure: *recoloured
recoloured_control:
  <<: *atari_r
  claim: A recoloured score and wall harm no algorithm
  published: Δr near 0
  between: [-0.3, 0.3]
  measure: {type: recoloured, objects: [score, top_wall]}
opponent_score:
  <<: *atari_r
  figure: figure_14
  source: Beylier, I.2
  claim: Early in Pong, A2C attends more to the opponent's score (its share, less each other algorithm's)
  published: higher
  between: *more
  environments: pong
  algorithms: a2c
  minus: {algorithms: [ppo, dqn, qrdqn]}
  measure: {type: share, of: opponent_score, at: early}
online_dataset:
  <<: *atari_r
  figure: figure_6
  source: Beylier, C
  claim: Constant and online datasets give the same final profile (difference in each share)
  published: consistent
  between: [-0.1, 0.1]
  study: breakout_datasets
  measure: {type: column, table: datasets, column: final_difference, apart_by: [object]}
small_dataset:
  <<: *atari_r
  environments: *games
  figure: figure_9
  source: Beylier, D
  claim: A small dataset gives the same pattern (correlation of h at N ≤ 20 with h at N ≥ 100)
  published: consistent
  between: [0.8, 1]
  agents: 1
  measure: {type: small_dataset}
methods_p:
  <<: *atari_p
  smallest_effect: null # the text gives no R
  figure: figure_19
  source: Beylier, L.2
  claim: Profiles separate by algorithm under the other saliency methods too
  published: significant
  study: atari_methods
  environments: [breakout, space_invaders]
  methods: &others [gradient, smoothgrad, perturbation]
methods_dynamics: &atari_methods
  <<: *atari_r
  figure: figure_20
  source: Beylier, L.2
  study: atari_methods
  environments: [breakout, space_invaders]
  claim: The other methods follow LRP along training (correlation of the changes in shares)
  published: consistent
  between: [0.5, 1]
  measure: {type: dynamics}
  methods: [lrp, gradient, smoothgrad, perturbation]
methods_bricks:
  <<: *atari_methods
  claim: Under the other methods too, DQN and QR-DQN favour the bricks (their share, less A2C's and PPO's)
  published: higher
  between: *more
  environments: breakout
  algorithms: [dqn, qrdqn]
  methods: *others
  minus: {algorithms: [a2c, ppo]}
  measure: {type: share, of: bricks}
smoothgrad_bricks:
  <<: *atari_methods
  claim: SmoothGrad inflates A2C's and PPO's share for the bricks (less each other method's)
  published: higher
  between: *more
  environments: breakout
  algorithms: [a2c, ppo]
  methods: smoothgrad
  minus: {methods: [lrp, gradient, perturbation]}
  measure: {type: share, of: bricks}

# Case study II
reward_r: &pong
  figure: figure_3
  source: Beylier, 4.2
  claim: Final profiles separate by reward structure, v1 against v2
  published: R = 0.97
  between: [0.82, 1]
  study: pong
  environments: [distractor, dual]
  measure: {type: anosim, by: environment}
reward_p:
  <<: *pong
  kind: significance
  effect: {type: anosim, by: environment}
  smallest_effect: 0.82
  claim: The separation by reward structure is significant
  published: p = 0.01
  between: [0, 0.05]
  agents: 4 # the fewest with which p can fall below 0.05
  measure: {type: anosim, by: environment, value: p}
order: &order
  <<: *pong
  claim: In v1 and v2, attention rises in the order scores, balls, opponent, own paddle (part of the agents)
  published: consistent
  between: [0.5, 1]
  measure: {type: order}
order_v0:
  <<: *order
  claim: In v0, attention rises in that order too
  environments: baseline
paddle_with_score:
  <<: *pong
  claim: Attention to the own paddle rises with the return (their correlation along training)
  published: coincide
  between: [0.5, 1]
  measure: {type: with_score, of: paddle}
balls_part:
  <<: *pong
  claim: The two balls are told apart more as training goes on (change in the gap between their shares)
  published: sharpens
  between: *more
  measure: {type: share, of: B1, less: B2, absolute: true, since: before_gains}
b1_in_v1: &b1
  <<: *pong
  claim: v1 agents attend more to B1 (its share, less B2's)
  published: B1
  between: *more
  environments: distractor
  measure: {type: share, of: B1, less: B2}
b2_in_v2: &b2
  <<: *b1
  claim: v2 agents attend more to B2 (its share, less B1's)
  published: B2
  environments: dual
  measure: {type: share, of: B2, less: B1}
b2_in_v1:
  <<: *b1
  claim: v1 agents still attend to B2 (its share)
  published: some
  between: [0.05, 1]
  measure: {type: share, of: B2}
choice_v1:
  <<: *b1
  claim: In the dual-ball test v1 agents return B1 (its part of the hits)
  between: [0.55, 1]
  measure: &hits {type: column, table: ball_test, column: b1_of_hits, where: {colours: trained}}
choice_v2:
  <<: *b2
  claim: In the dual-ball test v2 agents return B2 (B1's part of the hits)
  between: [0, 0.45]
  measure: *hits
choice_follows_attention:
  <<: *pong
  claim: An agent returns the ball that it attends to more (part of the agents)
  published: consistently
  between: [0.75, 1]
  measure: {type: choice_follows_attention}
choice_b2_in_v1:
  <<: *b1
  claim: v1 agents still return B2 at times (part of the trials)
  published: some
  between: [0.05, 1]
  measure: {<<: *hits, column: b2}
swapped_v1:
  <<: *b1
  figure: figure_15
  source: Beylier, J.1
  claim: Trained with swapped colours, v1 agents still attend more to B1
  study: pong_colours
  environments: distractor_swapped
swapped_v2:
  <<: *b2
  figure: figure_15
  source: Beylier, J.1
  claim: Trained with swapped colours, v2 agents still attend more to B2
  study: pong_colours
  environments: dual_swapped
background: &pong_methods
  <<: *pong
  figure: figure_18
  source: Beylier, L.1
  claim: The other methods put most saliency on the background
  published: over 0.6
  between: [0.5, 1]
  study: pong_methods
  environments: [baseline, distractor, dual]
  methods: *others
  measure: {type: background}
background_lrp:
  <<: *pong
  figure: figure_18
  source: Beylier, L.1
  claim: LRP puts most relevance on the objects (the background's part)
  published: most on the objects
  between: [0, 0.5]
  measure: {type: background}
background_least:
  <<: *pong_methods
  claim: LRP puts more on the objects than any other method (difference)
  published: higher
  between: *more
  methods: lrp
  minus: {methods: *others}
  measure: {type: background, complement: true}
methods_v1:
  <<: *b1
  figure: figure_22
  source: Beylier, L.3
  claim: v1 agents attend more to B1 under the other methods too
  study: pong_methods
  methods: *others
methods_v2:
  <<: *b2
  figure: figure_22
  source: Beylier, L.3
  claim: v2 agents attend more to B2 under the other methods too
  study: pong_methods
  methods: *others
lrp_sharper:
  <<: *pong_methods
  figure: figure_22
  source: Beylier, L.3
  claim: LRP tells the balls apart most (the gap between their shares, less each other method's)
  published: higher
  between: *more
  environments: [distractor, dual]
  methods: lrp
  minus: {methods: *others}
  measure: {type: share, of: B1, less: B2, absolute: true}
methods_score:
  <<: *pong_methods
  figure: figure_22
  source: Beylier, L.3
  claim: The other methods give the agent's score more (its share, less LRP's)
  published: higher
  between: *more
  minus: {methods: lrp}
  measure: {type: share, of: score}

# Case study III
car_reaching: &car
  figure: figure_4
  source: Beylier, 4.3
  claim: In the car task, attention to proprioception rises early (change in its share)
  published: rises
  between: *more
  study: car
  environments: car
  measure: {type: share, of: proprioception, at: early, since: untrained}
car_completion:
  <<: *car
  claim: In the car task, attention then moves to vision (change in its share)
  measure: &later {type: share, of: vision, since: early}
car_vision:
  <<: *car
  claim: The car task ends with more attention on vision than on proprioception (difference)
  published: vision
  measure: {type: share, of: vision, less: proprioception}
choice_vision: &choice
  <<: *car
  claim: In the choice task, attention to vision rises later in training (change in its share)
  study: buttons
  environments: static
  measure: *later
choice_proprioception:
  <<: *choice
  claim: The choice task ends with more attention on proprioception than on vision (difference)
  published: proprioception
  measure: {type: share, of: proprioception, less: vision}
buttons_d: &buttons
  <<: *choice
  claim: Moving buttons get more attention than static ones
  published: d = −1.31
  between: [-1.81, -0.81]
  environments: [static, moving]
  measure: {type: ttest, of: buttons, values: [effect_size]}
buttons_p:
  <<: *buttons
  kind: significance
  effect: {type: ttest, of: buttons, values: [effect_size]}
  smallest_effect: -0.81
  claim: The difference between moving and static buttons is significant
  published: p = 0.009
  between: [0, 0.05]
  agents: 4
  measure: {type: ttest, of: buttons, values: [p]}
buttons_assumptions:
  <<: *buttons
  kind: assumptions
  claim: The buttons' shares in both groups are normal, with equal variances (Shapiro–Wilk and Levene)
  published: p = 0.87, 0.56, 0.52
  between: [0.05, 1]
  agents: 4
  measure: {type: ttest, of: buttons, values: [shapiro_p_a, shapiro_p_b, levene_p]}
static_score:
  <<: *choice
  claim: The final return with static buttons
  published: 76.4 ± 0.25
  between: [57.3, 95.5]
  measure: {type: score}
moving_score:
  <<: *choice
  claim: The final return with moving buttons
  published: −4.5 ± 12.0
  between: [-16.5, 7.5]
  environments: moving
  measure: {type: score}
buttons_gradient:
  <<: *buttons
  figure: figure_23
  source: Beylier, L.4
  claim: Moving buttons get more attention by gradient saliency too
  published: d < 0
  between: [null, 0]
  methods: gradient
  measure: {type: ttest, of: buttons, values: [effect_size]}
car_accelerations: &accelerations
  <<: *car
  figure: figure_16
  source: Beylier, K.1
  claim: In the car task, attention to accelerations falls (change in their share)
  published: falls
  between: [null, -0.01]
  measure: {type: share, of: "*_acceleration", since: untrained}
car_velocities: &velocities
  <<: *car
  figure: figure_16
  source: Beylier, K.1
  claim: In the car task, attention to velocities rises (change in their share)
  measure: {type: share, of: "*_velocity", since: untrained}
choice_accelerations:
  <<: *accelerations
  claim: In the choice task, attention to accelerations falls
  study: buttons
  environments: static
choice_velocities:
  <<: *velocities
  claim: In the choice task, attention to velocities rises
  study: buttons
  environments: static

# Atrey et al. 2020. It has one agent a game. Its correlations are claimed to be weak, so any weaker one agrees.
tunnel_reflected: &tunnel
  figure: counterfactual_figure_1
  source: Atrey, Fig. 1
  claim: The tunnel's saliency does not survive a reflection (largest relative change)
  published: changes
  between: [0.25, null]
  study: counterfactuals
  environments: breakout
  hypothesis: tunnel
  agents: 1
  measure: &effect
    type: largest_effect
    table: hypotheses
    where: {saliency_method: [perturbation_actor, perturbation_critic], intervention: [reflected, all_reflected]}
tunnel_shifted:
  <<: *tunnel
  figure: counterfactual_figure_3
  source: Atrey, Fig. 3
  claim: The tunnel's saliency does not survive a shift (largest relative change)
  measure:
    <<: *effect
    where: {saliency_method: [perturbation_actor, perturbation_critic], intervention: [shifted, all_shifted]}
score_reward: &score
  <<: *tunnel
  figure: counterfactual_figure_4
  source: Atrey, Fig. 4a
  claim: A score that is rewritten out of order lowers the reward in Amidar (relative change)
  published: lower
  between: [null, -0.1]
  environments: amidar
  hypothesis: score
  measure:
    type: effects
    table: hypotheses
    where: {measure: reward, intervention: [intermittent_reset, random_varying], dose: null}
score_saliency:
  <<: *score
  source: Atrey, Fig. 4b
  claim: The score's saliency stays as it was (largest relative change)
  published: similar
  between: [0, 0.25]
  measure: {<<: *effect, where: {saliency_method: object}}
score_r_object: &correlation
  <<: *score
  figure: counterfactual_table_e1
  source: Atrey, E.1
  claim: Changes in reward and in object saliency are weakly correlated (largest |r|)
  published: "0.274"
  between: [0, 0.424]
  measure: &r {type: largest_correlation, table: reward_correlations, where: {saliency_method: object}}
score_r_perturbation:
  <<: *correlation
  claim: Changes in reward and in perturbation saliency are weakly correlated (largest |r|)
  published: "0.10"
  between: [0, 0.25]
  measure: {<<: *r, where: {saliency_method: perturbation_actor}}
score_r_jacobian:
  <<: *correlation
  claim: Changes in reward and in Jacobian saliency are weakly correlated (largest |r|)
  published: "0.286"
  between: [0, 0.436]
  measure: {<<: *r, where: {saliency_method: jacobian}}
observed_object: &distance
  <<: *score
  figure: counterfactual_table_3
  source: Atrey, Table 3
  claim: An enemy's object saliency is weakly correlated with its distance (largest |r|)
  published: "0.298"
  between: [0, 0.448]
  hypothesis: enemy_distance
  measure: &fit {<<: *r, table: distance_regressions, where: {saliency_method: object, design: observational}}
moved_object:
  <<: *distance
  claim: Moving an enemy hardly changes its object saliency (largest |r|)
  published: "0.063"
  between: [0, 0.213]
  measure: {<<: *fit, where: {saliency_method: object, design: interventional}}
observed_perturbation: &appendix
  <<: *distance
  figure: counterfactual_table_e2
  source: Atrey, E.2
  claim: An enemy's perturbation saliency is weakly correlated with its distance
  published: "0.320"
  between: [0, 0.47]
  measure: {<<: *fit, where: {saliency_method: perturbation_actor, design: observational}}
moved_perturbation:
  <<: *appendix
  claim: Moving an enemy hardly changes its perturbation saliency
  published: "0.132"
  between: [0, 0.282]
  measure: {<<: *fit, where: {saliency_method: perturbation_actor, design: interventional}}
observed_jacobian:
  <<: *appendix
  claim: An enemy's Jacobian saliency is weakly correlated with its distance
  published: "0.145"
  between: [0, 0.295]
  measure: {<<: *fit, where: {saliency_method: jacobian, design: observational}}
moved_jacobian:
  <<: *appendix
  claim: Moving an enemy does not change its Jacobian saliency
  published: "0"
  between: [0, 0.15]
  measure: {<<: *fit, where: {saliency_method: jacobian, design: interventional}}

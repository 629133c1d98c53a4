# Each target's panels, row by row, lettered as in the paper. A panel draws a `figure` of the catalog or a `table`.
# Where another game can stand in, or some can be missing, the title has `{games}` for those that were run.

figure_2:
  title: Attention and robustness by algorithm, in {games}
  rows:
    - - {label: a, figure: objects, study: atari, environments: breakout}
      - {label: b, figure: trajectories, study: atari, environments: breakout}
    - - {label: c, figure: perturbations, study: atari, environments: breakout}
    - - {label: d, figure: scores, study: atari, environments: &games [pong, breakout, space_invaders, ms_pacman]}
    - - {label: e, figure: dissimilarity, study: atari, environments: *games, options: {at: final}}
figure_3:
  title: Attention by reward structure, in {games}
  rows:
    - - {label: a, figure: trajectories, study: pong, environments: &pongs [baseline, distractor, dual]}
      - {label: b, figure: objects, study: pong, environments: [baseline, dual]}
    - - {label: c, figure: profiles, study: pong, environments: *pongs}
      - {label: d, figure: dissimilarity, study: pong, environments: [distractor, dual], options: {at: final}}
    - - {label: e, figure: ball_test, study: pong, environments: *pongs}
figure_4:
  title: Attention to vision and to proprioception
  rows:
    - - {label: a, figure: objects, study: car, environments: car}
      - {label: b, figure: objects, study: buttons, environments: static}
      - {label: c, figure: groups, study: car, environments: car}
      - {label: d, figure: groups, study: buttons, environments: static}
    - - {label: "e, f", figure: ttest, study: buttons, environments: &buttons [static, moving]}
      - {label: g, figure: scores, study: buttons, environments: *buttons, options: {metrics: [score]}}
figure_5:
  title: The two stages of LRP, in {games}
  rows: [[{figure: neurons, study: atari, environments: breakout, algorithms: a2c}]]
figure_6:
  title: Attention on a constant dataset (a) and on each checkpoint's own (b), in {games}
  rows:
    - - {label: a, figure: trajectories, study: breakout_datasets, environments: breakout}
    - - {label: b, figure: trajectories, study: breakout_datasets, environments: breakout, methods: lrp_online}
figure_7:
  title: The objects of {games}
  rows: [[{figure: objects, study: atari, environments: [ms_pacman, space_invaders, breakout, pong]}]]
figure_8:
  title: Sensitivity to N and q, in {games}
  rows: [[{figure: sensitivity, study: pong_methods, environments: dual}]]
figure_9:
  title: Sensitivity to N and q, for A2C and PPO in {games}
  rows:
    - - &on_policy {label: a, figure: sensitivity, study: atari, environments: pong, algorithms: [a2c, ppo]}
      - {<<: *on_policy, label: b, environments: breakout}
    - - {<<: *on_policy, label: c, environments: space_invaders}
      - {<<: *on_policy, label: d, environments: ms_pacman}
figure_10:
  title: Sensitivity to N and q, for DQN and QR-DQN in {games}
  rows:
    - - &off_policy {<<: *on_policy, algorithms: [dqn, qrdqn]}
      - {<<: *off_policy, label: b, environments: breakout}
    - - {<<: *off_policy, label: c, environments: space_invaders}
      - {<<: *off_policy, label: d, environments: ms_pacman}
figure_11:
  title: Sensitivity to N and q, in {games}
  rows:
    - - {label: a, figure: sensitivity, study: buttons, environments: static}
    - - {label: b, figure: sensitivity, study: car, environments: car}
figure_12:
  title: A frame of {games}
  rows: [[{figure: objects, study: pong, environments: dual}]]
figure_13:
  title: Dissimilarity for each pair of algorithms, in {games}
  rows: [[{figure: pairs, study: atari, environments: *games, options: {at: final}}]]
figure_14:
  title: Attention along training, in {games}
  rows:
    - - {label: a, figure: trajectories, study: atari, environments: pong}
    - - {label: b, figure: trajectories, study: atari, environments: space_invaders}
    - - {label: c, figure: trajectories, study: atari, environments: ms_pacman}
figure_15:
  title: Final attention with the balls' colours as usual (top) and swapped (bottom), in {games}
  rows:
    - - {figure: profiles, study: pong_colours, environments: *pongs}
    - - {figure: profiles, study: pong_colours, environments: [baseline_swapped, distractor_swapped, dual_swapped]}
figure_16:
  title: Attention to each visual object and proprioceptive feature
  rows:
    - - {label: a, figure: scores, study: car, environments: car}
      - {label: b, figure: scores, study: buttons, environments: static, options: {metrics: [score, success]}}
    - - {figure: members, study: car, environments: car}
      - {figure: members, study: buttons, environments: static}
figure_17:
  title: Attention to static and to moving buttons
  rows: [[{figure: ttest, study: buttons, environments: *buttons}]]
figure_18:
  title: Objects against background by saliency method, in {games}
  rows:
    - - figure: background
        study: pong_methods
        environments: *pongs
        methods: &methods [lrp, gradient, smoothgrad, perturbation]
figure_19:
  title: Dissimilarity between algorithms by saliency method, in {games}
  rows:
    - - {label: a, figure: scores, study: atari_methods, environments: breakout}
      - {figure: dissimilarity, study: atari_methods, environments: breakout, methods: *methods}
    - - {label: b, figure: scores, study: atari_methods, environments: space_invaders}
      - {figure: dissimilarity, study: atari_methods, environments: space_invaders, methods: *methods}
figure_20:
  title: Attention by saliency method, in {games}
  rows: [[{figure: trajectories, study: atari_methods, environments: breakout, methods: *methods}]]
figure_21:
  title: Attention by saliency method, in {games}
  rows: [[{figure: trajectories, study: atari_methods, environments: space_invaders, methods: *methods}]]
figure_22:
  title: Final attention by saliency method, in {games}
  rows: [[{figure: profiles, study: pong_methods, environments: *pongs, methods: *methods}]]
figure_23:
  title: Attention to static and to moving buttons, by gradient saliency
  rows: [[{figure: ttest, study: buttons, environments: *buttons, methods: gradient}]]
table_4:
  title: The methods' maps, in {games}
  rows: [[{figure: maps, study: atari_maps, environments: pong, algorithms: a2c, methods: *methods}]]

counterfactual_figure_1:
  title: Saliency when the bricks are reflected, alone and with ball and paddle
  rows:
    - - &tunnel
        figure: counterfactual_maps
        study: counterfactuals
        environments: breakout
        hypothesis: tunnel
        options: {interventions: [reflected, all_reflected], saliency: [perturbation_actor, perturbation_critic]}
counterfactual_figure_3:
  title: Saliency when the bricks are shifted, alone (a) and with ball and paddle (b)
  rows:
    - - {<<: *tunnel, label: a, options: {interventions: [shifted]}}
      - {<<: *tunnel, label: b, options: {interventions: [all_shifted]}}
    - - {<<: *tunnel, figure: counterfactual_doses, options: {}}
counterfactual_figure_4:
  title: Reward and saliency (a, b, above), and their differences (c, below), when Amidar's score is rewritten
  rows: [[{figure: counterfactual_play, study: counterfactuals, environments: amidar, hypothesis: score}]]
counterfactual_figure_5:
  title: Enemies' distance over time (a, top), and saliency against it as observed (b, middle) and as changed (c, bottom)
  rows: [[{figure: counterfactual_distance, study: counterfactuals, environments: amidar, hypothesis: enemy_distance}]]
counterfactual_figure_6:
  title: The methods' maps, in Amidar
  rows: [[{<<: *tunnel, environments: amidar, hypothesis: enemy_distance, options: {interventions: []}}]]
counterfactual_table_3:
  title: Object saliency against an enemy's distance
  rows:
    - - &regressions
        table: distance_regressions
        study: counterfactuals
        environments: amidar
        hypothesis: enemy_distance
        options: &object {down: instance, across: design, numbers: [slope, p, r], saliency: [object]}
counterfactual_table_e1:
  title: Correlation of the differences in reward and in saliency, when Amidar's score is rewritten
  rows:
    - - <<: *regressions
        table: reward_correlations
        hypothesis: score
        options: {down: intervention, across: saliency_method, numbers: [r, p]}
counterfactual_table_e2:
  title: Perturbation and Jacobian saliency against an enemy's distance
  rows:
    - - {<<: *regressions, options: {<<: *object, saliency: [perturbation_actor]}}
    - - {<<: *regressions, options: {<<: *object, saliency: [jacobian]}}

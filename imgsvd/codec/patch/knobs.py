K = dict(beta=0.35, patch_cost=3.0, search_planes=3, mean_step=2.0, thr=1.3, blend0=1.0, blend1=0.2, g1=1.45, g2=1.0, mround=0.42, g3=0.0, g4=1.3,
  norm=1.0, tilt0=2.0, tilt1=2.0, act=0.4, act0=2.0, wrg=1.0, wby=1.0, eye_mean=1.5, shapes=14, scale=1.0)

name: knn_regressor
n_neighbors: 3

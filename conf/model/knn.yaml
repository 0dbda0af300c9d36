name: knn
n_neighbors: 3

# A hit's score is its text score plus its vector score.
q: "{!bool should=$words should=$near}"
words: "{!edismax qf='title^2 brand^2 model^3 category description' mm=100% v=$text}"
near: "{!knn f=vector topK=10}{{ vector }}"
text: "{{ query }}"

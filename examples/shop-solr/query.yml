q: "{{ query }}"
rq: "{!ltr model=shop reRankDocs=50 efi.query=$q}"

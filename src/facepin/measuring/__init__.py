"""From the mesh to answers: what each face shows, and what each person does over time.

`measures` gives a face's row of the table, from `covering`, `openings`, `surface` and `quality`.
`people` gathers those rows for each id of a video, and finds its `eye_events` and `yawns`.
"""

"""Track the faces before a camera, and show their points, ids and poses. Escape quits.

    python examples/webcam.py [CAMERA_NUMBER_OR_VIDEO]

The window is Tk's, because facepin installs an OpenCV that has none.
"""

import sys
import tkinter

import cv2
from PIL import Image, ImageTk

import facepin


def annotated_frames(camera):
    """Yield RGB frames with the faces drawn, until the camera has no more."""
    tracker = facepin.Tracker()
    while (frame := camera.read()[1]) is not None:
        faces = tracker.update(frame, bgr=True)
        shown = facepin.draw(frame[..., ::-1], faces)
        for face, (yaw, pitch, roll) in zip(faces, faces.pose, strict=True):
            text = f"yaw {yaw:+.0f}  pitch {pitch:+.0f}  roll {roll:+.0f}"
            corner = int(face.box[0]), int(face.box[3]) + 20
            cv2.putText(shown, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
        yield shown


def main(source="0"):
    camera = cv2.VideoCapture(int(source) if source.isdigit() else source)
    if not camera.isOpened():
        sys.exit(f"cannot open the camera or video {source}")
    window = tkinter.Tk(className="facepin")
    window.bind("<Escape>", lambda _: window.destroy())
    label = tkinter.Label(window)
    label.pack()
    frames = annotated_frames(camera)

    def show_next():
        if (frame := next(frames, None)) is None:
            window.destroy()
            return
        label.photo = ImageTk.PhotoImage(Image.fromarray(frame))  # Tk keeps no reference
        label.configure(image=label.photo)
        window.after(1, show_next)

    window.after(0, show_next)
    window.mainloop()
    camera.release()


if __name__ == "__main__":
    main(*sys.argv[1:2])

"""The scripted model for pi and its forks. lab/kit/chat_model.py says how a prompt steers it."""

from lab.kit.chat_model import Chat, serve

if __name__ == "__main__":
    serve(Chat)

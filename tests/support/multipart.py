import email
import email.policy


def parts_of(request):
    """Each part's name, whether it is a file, and its content."""
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    message = email.message_from_bytes(head + request.body, policy=email.policy.HTTP)
    return [
        [
            part.get_param("name", header="content-disposition"),
            part.get_filename() is not None,
            part.get_payload(decode=True).decode("latin-1"),
        ]
        for part in message.iter_parts()
    ]

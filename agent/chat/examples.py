"""Stories for a first try."""

EXAMPLES = {
    "Sally and Anne: a false belief": (
        "Sally puts her marble in the basket and leaves. Anne moves the marble to the box. Sally comes back. "
        "Where will Sally look for her marble?"
    ),
    "The chocolate: a belief about a belief": (
        "John, Mary and Alice entered the kitchen. John put the chocolate in the drawer. John exited the kitchen. "
        "Mary moved the chocolate to the table. Mary exited the kitchen. Alice moved the chocolate to the cupboard. "
        "Where does Mary think Alice thinks the chocolate is?"
    ),
    "The window: an unseen watcher": (
        "Omar puts the key in the drawer and goes outside. Rosa moves the key to the vase. "
        "Unknown to Rosa, Omar is watching through the window. Where does Rosa think Omar thinks the key is?"
    ),
    "The tin: a misleading label": (
        'A tin is full of buttons, but its label says "biscuits". Noor finds the tin. She reads the label. '
        "What does Noor think is in the tin?"
    ),
}

# Tools for the Hostex API (v3). The OAuth and webhook operations are left out.
overlay: 1.0.0
info:
  title: MCP tools for Hostex
  version: 1.0.0
actions:
  # Hostex answers failures with HTTP 200, and puts the outcome in error_code.
  - target: $
    update:
      x-mcp:
        name: hostex
        success: {field: error_code, values: [0, 200]}
        request_id: request_id

  - target: $.paths['/properties'].get
    update:
      x-mcp:
        exposed: true
        tool_name: list_properties
        description: >-
          Find the account's homes and their ids, with the listing id on each channel.
        intent_examples:
          - Which properties do I manage?
          - Find the id of the beach flat

  - target: $.paths['/room_types'].get
    update:
      x-mcp:
        exposed: true
        tool_name: list_room_types
        description: List the room types, each with the properties that belong to it.
        intent_examples:
          - What room types are set up?

  - target: $.paths['/availabilities'].get
    update:
      x-mcp:
        exposed: true
        tool_name: get_availability
        description: See which nights are free or taken for some properties.
        intent_examples:
          - Is the studio free next weekend?

  - target: $.paths['/availabilities'].post
    update:
      x-mcp:
        exposed: true
        tool_name: set_availability
        description: >-
          Open or close nights of properties for booking. Success means only that the change is
          queued for the channels.
        intent_examples:
          - Close the villa for the first week of May
        requires_confirmation: true

  - target: $.paths['/listings/calendar'].post
    update:
      x-mcp:
        exposed: true
        tool_name: get_listing_calendars
        description: Read nightly prices, inventory and restrictions as each channel shows them.
        intent_examples:
          - What prices does Airbnb show for July?
        read_only: true  # A POST, but it only reads.

  - target: $.paths['/listings/inventories'].post
    update:
      x-mcp:
        exposed: true
        tool_name: set_listing_inventory
        description: >-
          Set how many units a channel listing can sell on each date. Success means only that the
          change is queued for the channel.
        intent_examples:
          - Sell only two units on Booking.com in June
        requires_confirmation: true

  - target: $.paths['/listings/prices'].post
    update:
      x-mcp:
        exposed: true
        tool_name: set_listing_prices
        description: >-
          Change the nightly price of a channel listing for date ranges. Success means only that
          the change is queued for the channel.
        intent_examples:
          - Change the nightly price to 200 at New Year
        requires_confirmation: true

  - target: $.paths['/listings/restrictions'].post
    update:
      x-mcp:
        exposed: true
        tool_name: set_listing_restrictions
        description: >-
          Set the minimum stay and other booking rules of a channel listing. Success means only
          that the change is queued for the channel.
        intent_examples:
          - Require a minimum stay of three nights in August
        requires_confirmation: true

  - target: $.paths['/reservations'].get
    update:
      x-mcp:
        exposed: true
        tool_name: search_reservations
        description: >-
          Find bookings by property, status, channel or arrival and departure dates. Each has the
          codes that other tools take.
        intent_examples:
          - Whose arrival is tomorrow?
          - Search this summer's bookings by channel

  - target: $.paths['/reservations'].post
    update:
      x-mcp:
        exposed: true
        tool_name: create_reservation
        description: >-
          Record a direct booking, with its guest, dates and amounts.
        intent_examples:
          - Record a direct booking for the loft
        destructive: false
        requires_confirmation: true

  - target: $.paths['/reservations/{reservation_code}'].delete
    update:
      x-mcp:
        exposed: true
        tool_name: cancel_reservation
        description: >-
          Cancel a direct booking. Bookings that came through a channel can't be cancelled here.
        intent_examples:
          - Cancel this direct booking
        requires_confirmation: true

  - target: $.paths['/reservations/{reservation_code}'].patch
    update:
      x-mcp:
        exposed: true
        tool_name: update_reservation
        description: >-
          Change a booking's dates, guest details, amounts or remarks.
        intent_examples:
          - Correct the remarks on this booking
        requires_confirmation: true

  - target: $.paths['/reservations/{stay_code}/check_in_details'].patch
    update:
      x-mcp:
        exposed: true
        tool_name: set_check_in_details
        description: Save a stay's arrival details, such as the door lock code.
        intent_examples:
          - Save the door code 4821 for this stay

  - target: $.paths['/custom_channels'].get
    update:
      x-mcp:
        exposed: true
        tool_name: list_custom_channels
        description: List the booking sources that a direct reservation can be filed under.
        intent_examples:
          - Which booking sources can I choose from?

  - target: $.paths['/income_methods'].get
    update:
      x-mcp:
        exposed: true
        tool_name: list_income_methods
        description: List the ways in which a direct booking can be paid.
        intent_examples:
          - In which ways can a guest have paid?

  - target: $.paths['/reservations/{stay_code}/custom_fields'].get
    update:
      x-mcp:
        exposed: true
        tool_name: get_custom_fields
        description: Read the host's own extra fields on a stay.
        intent_examples:
          - Read the extra fields on this stay

  - target: $.paths['/reservations/{stay_code}/custom_fields'].patch
    update:
      x-mcp:
        exposed: true
        tool_name: set_custom_fields
        description: Write the host's own extra fields on a stay.
        intent_examples:
          - Write the parking spot into a custom field

  - target: $.paths['/reservations/{stay_code}/move_to_box'].post
    update:
      x-mcp:
        exposed: true
        tool_name: move_reservation_to_box
        description: >-
          Take a stay off the calendar and park it in the reservation box.
        intent_examples:
          - Park this stay in the box for now
        requires_confirmation: true

  - target: $.paths['/reservations/{stay_code}/allocate'].post
    update:
      x-mcp:
        exposed: true
        tool_name: allocate_reservation
        description: >-
          Assign a stay to a property. A stay that is in its way is moved to the reservation box.
        intent_examples:
          - Assign this stay to the loft
        requires_confirmation: true

  - target: $.paths['/reservations/{stay_code}/stay_status'].put
    update:
      x-mcp:
        exposed: true
        tool_name: set_stay_status
        description: Mark a guest as expected, checked in or checked out.
        intent_examples:
          - Mark the guest as checked out

  - target: $.paths['/reservations/{stay_code}/tags'].post
    update:
      x-mcp:
        exposed: true
        tool_name: add_reservation_tag
        description: Label a stay with a tag.
        intent_examples:
          - Label this stay as VIP
        destructive: false

  - target: $.paths['/reservations/{stay_code}/tags'].delete
    update:
      x-mcp:
        exposed: true
        tool_name: remove_reservation_tag
        description: Take a tag off a stay. It can be added again.
        intent_examples:
          - Take the VIP tag off this stay
        requires_confirmation: false

  - target: $.paths['/conversations'].get
    update:
      x-mcp:
        exposed: true
        tool_name: list_conversations
        description: "List the inbox: one thread for each guest, with its id."
        intent_examples:
          - What is new in the inbox?

  - target: $.paths['/conversations/{conversation_id}'].get
    update:
      x-mcp:
        exposed: true
        tool_name: get_conversation
        description: Read the messages in one thread with a guest.
        intent_examples:
          - Read the messages in this thread

  - target: $.paths['/conversations/{conversation_id}'].post
    update:
      x-mcp:
        exposed: true
        tool_name: send_guest_message
        description: Send text or a picture to a guest. It can't be recalled.
        intent_examples:
          - Send the guest the Wi-Fi password
        destructive: false
        requires_confirmation: true

  - target: $.paths['/reviews'].get
    update:
      x-mcp:
        exposed: true
        tool_name: list_reviews
        description: Find reviews and ratings by property, status or date.
        intent_examples:
          - List my latest ratings

  - target: $.paths['/reviews/{reservation_code}'].post
    update:
      x-mcp:
        exposed: true
        tool_name: publish_review
        description: >-
          Publish a review of a guest, or a reply to theirs, on the booking's channel.
        intent_examples:
          - Publish a reply to the guest's review
        destructive: false
        requires_confirmation: true

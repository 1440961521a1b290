# A court agent that takes one second. It is a shell script so that its own start costs next to nothing.
read -r request
sleep 1
role=${request#*\"role\": \"}
case ${role%%\"*} in
triage) echo '{"kind": "edict"}' ;;
draft)
    for name in personnel revenue rites war justice works; do
        orders="$orders${orders:+,}{\"ministry\": \"$name\", \"task\": \"work\", \"acceptance\": \"done\"}"
    done
    echo "{\"orders\": [$orders]}" ;;
review) echo '{"accept": true}' ;;
assign)
    names=${request##*\"bureaus\": [}
    IFS=,
    for name in ${names%%]*}; do tasks="$tasks${tasks:+,}{\"bureau\": $name, \"task\": \"work\"}"; done
    echo "{\"tasks\": [$tasks]}" ;;
bureau | ministry) echo '{"report": "done"}' ;;
censor) echo '{"impeachments": [], "summary": "sound"}' ;;
*) echo '{"memorial": "done"}' ;;
esac

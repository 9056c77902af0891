echo "$1" >> ran; echo "bw=${1}0"
